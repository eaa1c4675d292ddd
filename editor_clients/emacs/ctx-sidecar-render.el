;;; ctx-sidecar-render.el --- Lay out the panel  -*- lexical-binding: t; -*-

;;; Commentary:

;; Inserts the server's panel at point.  A line may have these properties:
;;
;;   ctx-sidecar-id     the same from one panel to the next
;;   ctx-sidecar-fold   `open' or `closed', on a row with children
;;   ctx-sidecar-part   (TITLE . REFERENCE), on a line with text to open
;;   ctx-sidecar-setup  the kernel for which the line offers to set up capture

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-options)
(require 'seq)
(require 'subr-x)

(defface ctx-sidecar-heading '((t :inherit bold))
  "Face of the panel's headings."
  :group 'ctx-sidecar)

(defface ctx-sidecar-plot '((t :foreground "#4e8fd9"))
  "Face of the panel's timeline."
  :group 'ctx-sidecar)

(defcustom ctx-sidecar-bar-faces
  '(("systemPrompt" . (:foreground "#4e8fd9"))
    ("tools" . (:foreground "#2aa9a0"))
    ("conversation" . (:foreground "#8fb339"))
    ("connectors" . (:foreground "#d9932e"))
    ("skills" . (:foreground "#b877db")))
  "The face of each category in the panel's bar."
  :type '(alist :key-type string :value-type (choice face plist))
  :group 'ctx-sidecar)

(defconst ctx-sidecar-render--cell-width 16)
(defconst ctx-sidecar-render--method-width 12)
(defconst ctx-sidecar-render--note-width 40)

;;;; Lines and cells

(defun ctx-sidecar-render--line (id label text &rest properties)
  "Insert a line known as ID, of LABEL and TEXT, with PROPERTIES.
If TEXT wraps, it hangs below itself."
  (insert (apply #'propertize (concat label text "\n")
                 'ctx-sidecar-id id
                 'wrap-prefix (make-string (string-width label) ?\s)
                 properties)))

(defun ctx-sidecar-render--heading (title)
  "Insert an empty line and the heading TITLE."
  (insert "\n")
  (ctx-sidecar-render--line (concat "heading:" title) "" (propertize title 'face 'ctx-sidecar-heading)))

(defun ctx-sidecar-render--muted (text)
  "Return TEXT in the face for what matters less."
  (propertize text 'face 'shadow))

(defun ctx-sidecar-render--shorten (text width)
  "Cut TEXT to WIDTH columns, in the middle, since both ends of a path matter."
  (let ((whole (string-width text)))
    (cond ((<= whole width) text)
          ((< width 2) "")
          (t (concat (truncate-string-to-width text (/ width 2))
                     "…"
                     (truncate-string-to-width text whole (- whole (/ (1- width) 2))))))))

(defun ctx-sidecar-render--left (text width)
  "Return TEXT in exactly WIDTH columns."
  (truncate-string-to-width (ctx-sidecar-render--shorten text width) (max width 0) nil ?\s))

(defun ctx-sidecar-render--right (text width)
  "Return TEXT at the right end of WIDTH columns."
  (concat (make-string (max 0 (- width (string-width text))) ?\s) text))

;;;; Sections

(defun ctx-sidecar-render--swatch (segment length glyph)
  "Return LENGTH characters of the bar's SEGMENT, with GLYPH for a category."
  (let ((id (plist-get segment :id)))
    (propertize (make-string length (pcase id ("free" ?░) ("unattributed" ?▒) (_ glyph)))
                'face (or (cdr (assoc id ctx-sidecar-bar-faces)) 'shadow))))

(defun ctx-sidecar-render--bar (segments width)
  "Return SEGMENTS as a bar of WIDTH columns."
  (let ((share 0) (bar ""))
    (seq-doseq (segment segments)
      (cl-incf share (plist-get segment :share))
      (let ((stop (min width (round (* share width)))))
        (setq bar (concat bar (ctx-sidecar-render--swatch segment (- stop (length bar)) ?█)))))
    bar))

(defun ctx-sidecar-render--legend (columns)
  "Return the key to the bars of COLUMNS."
  (mapconcat (lambda (segment)
               (concat (ctx-sidecar-render--swatch segment 1 ?■)
                       (ctx-sidecar-render--muted (concat " " (plist-get segment :label)))))
             (cl-remove-duplicates (seq-mapcat (lambda (column) (plist-get column :bar)) columns)
                                   :key (lambda (segment) (plist-get segment :id))
                                   :test #'equal :from-end t)
             " "))

(defun ctx-sidecar-render--overview (panel width)
  "Insert the facts, the bars and the lead of PANEL, in WIDTH columns."
  (cl-destructuring-bind (&key facts columns lead &allow-other-keys) panel
    (let ((widest (seq-max (seq-map (lambda (fact) (string-width (plist-get fact :label))) facts))))
      (seq-doseq (fact facts)
        (let ((label (plist-get fact :label)))
          (ctx-sidecar-render--line (concat "fact:" label)
                                    (ctx-sidecar-render--muted (ctx-sidecar-render--left label (+ widest 2)))
                                    (plist-get fact :value)))))
    (seq-doseq (column columns)
      (let ((title (plist-get column :title)))
        (insert "\n")
        (ctx-sidecar-render--line (concat "column:" title)
                                  (propertize (concat title "  ") 'face 'ctx-sidecar-heading)
                                  (plist-get column :summary))
        (insert (ctx-sidecar-render--bar (plist-get column :bar) width) "\n")))
    (unless (seq-empty-p columns)
      (insert (ctx-sidecar-render--legend columns) "\n"))
    (unless (seq-empty-p lead)
      (ctx-sidecar-render--heading "What fills it"))
    (seq-do-indexed (lambda (text index) (ctx-sidecar-render--line (format "lead:%d" index) "  " text))
                    lead)))

(defun ctx-sidecar-render--cell (cell)
  "Return the tokens and the share in CELL, which may be nil."
  (let* ((share (plist-get cell :share))
         (percent (cond ((null share) "") ((< 0 share 0.01) "<1%") (t (format "%.0f%%" (* 100 share))))))
    (concat (ctx-sidecar-render--right (or (plist-get cell :text) "") (- ctx-sidecar-render--cell-width 5))
            (ctx-sidecar-render--muted (ctx-sidecar-render--right percent 5)))))

(defun ctx-sidecar-render--details (cells note width)
  "Return how CELLS were counted, then NOTE, in at most WIDTH columns."
  (let* ((known (seq-remove (lambda (cell) (equal (plist-get cell :method) (plist-get cell :text))) cells))
         (methods (string-join (seq-uniq (mapcar (lambda (cell) (plist-get cell :method)) known)) ", "))
         (text (if (or (equal note "") (<= width (+ ctx-sidecar-render--method-width 6)))
                   methods
                 (concat (string-pad (concat methods "  ") ctx-sidecar-render--method-width) note))))
    (ctx-sidecar-render--muted (truncate-string-to-width text (max width 1) nil nil "…"))))

(defun ctx-sidecar-render--rows (rows indent label-width details-width open-p)
  "Insert ROWS after the string INDENT, and the children of the open ones.
LABEL-WIDTH and DETAILS-WIDTH are the columns before and after the
figures.  OPEN-P says whether the row with a given id is open."
  (seq-doseq (row rows)
    (cl-destructuring-bind (&key id label note cells part children &allow-other-keys) row
      (let* ((id (concat "row:" id))
             (fold (cond ((seq-empty-p children) nil) ((funcall open-p id) 'open) (t 'closed)))
             (marker (ctx-sidecar-render--muted (pcase fold ('open "▾ ") ('closed "▸ ") (_ "  ")))))
        (ctx-sidecar-render--line
         id indent
         (concat marker
                 (ctx-sidecar-render--left label (- label-width (length indent) 3))
                 ;; A font's wide characters are seldom exactly two columns.
                 (propertize " " 'display `(space :align-to ,label-width))
                 (mapconcat #'ctx-sidecar-render--cell cells "")
                 "  "
                 (ctx-sidecar-render--details cells note details-width))
         'ctx-sidecar-fold fold
         'ctx-sidecar-part (and part (cons label part)))
        (when (eq fold 'open)
          (ctx-sidecar-render--rows children (concat indent "  ") label-width details-width open-p))))))

(defun ctx-sidecar-render--table (panel by width open-p)
  "Insert the rows of PANEL, in the grouping BY, in WIDTH columns.
OPEN-P says whether the row with a given id is open."
  (cl-destructuring-bind (&key columns rows &allow-other-keys) panel
    (let* ((room (- width (* (length columns) ctx-sidecar-render--cell-width) 2))
           (most (- room ctx-sidecar-render--method-width))
           (label-width (max 20 (min most (max 34 (- most ctx-sidecar-render--note-width))))))
      (unless (seq-empty-p rows)
        (ctx-sidecar-render--heading
         (concat (ctx-sidecar-render--left (concat "By " by) label-width)
                 (mapconcat (lambda (column)
                              (ctx-sidecar-render--right
                               (ctx-sidecar-render--shorten (plist-get column :title)
                                                            (1- ctx-sidecar-render--cell-width))
                               ctx-sidecar-render--cell-width))
                            columns "")))
        (ctx-sidecar-render--rows rows "" label-width (- room label-width) open-p)))))

(defun ctx-sidecar-render--notices (notices)
  "Insert NOTICES of what is missing or wrong."
  (unless (seq-empty-p notices)
    (insert "\n"))
  (seq-doseq (notice notices)
    (let ((text (plist-get notice :text)))
      (ctx-sidecar-render--line (concat "notice:" text) (propertize "! " 'face 'warning) text)))
  (when-let* ((kernel (seq-some (lambda (notice) (plist-get notice :setup)) notices)))
    (ctx-sidecar-render--line "setup" "  " (propertize "Set up capture…" 'face 'link 'mouse-face 'highlight)
                              'ctx-sidecar-setup kernel)))

(defun ctx-sidecar-render--findings (findings)
  "Insert FINDINGS, each with its evidence and its step."
  (unless (seq-empty-p findings)
    (ctx-sidecar-render--heading "Findings"))
  (seq-do-indexed
   (lambda (finding index)
     (cl-destructuring-bind (&key title evidence step part &allow-other-keys) finding
       (pcase-dolist (`(,name ,label ,text) `((title ,(propertize "• " 'face 'warning) ,title)
                                              (evidence "  " ,(ctx-sidecar-render--muted evidence))
                                              (step "  " ,step)))
         (ctx-sidecar-render--line (format "finding:%d:%s" index name) label text
                                   'ctx-sidecar-part (and part (cons title part))))))
   findings))

(defun ctx-sidecar-render--timeline (chart)
  "Insert the plot and the summary of CHART."
  (ctx-sidecar-render--heading "Timeline")
  (seq-do-indexed (lambda (text index) (ctx-sidecar-render--line (format "timeline:%d" index) "" text))
                  (vconcat (mapcar (lambda (text) (propertize text 'face 'ctx-sidecar-plot))
                                   (plist-get chart :plot))
                           (plist-get chart :summary))))

(defun ctx-sidecar-render-panel (panel query width open-p)
  "Insert PANEL, the answer to QUERY, in WIDTH columns.
OPEN-P says whether the row with a given id is open."
  (ctx-sidecar-render--overview panel width)
  (when-let* ((filter (plist-get query :filter)))
    (ctx-sidecar-render--heading (concat "Filter: " filter))
    (seq-doseq (match (plist-get panel :matches))
      (ctx-sidecar-render--line nil "  " match)))
  (ctx-sidecar-render--table panel (plist-get query :by) width open-p)
  (ctx-sidecar-render--notices (plist-get panel :notices))
  (ctx-sidecar-render--findings (plist-get panel :advice))
  (when-let* ((chart (plist-get panel :chart)))
    (ctx-sidecar-render--timeline chart)))

(provide 'ctx-sidecar-render)
;;; ctx-sidecar-render.el ends here
