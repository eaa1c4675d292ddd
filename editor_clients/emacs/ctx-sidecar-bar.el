;;; ctx-sidecar-bar.el --- Lay out the stacked bars  -*- lexical-binding: t; -*-

;;; Commentary:

;; Inserts each request's bar, and the key to the bars.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-layout)
(require 'seq)
(require 'subr-x)

(defcustom ctx-sidecar-bar-faces
  '(("systemPrompt" . (:foreground "#4e8fd9"))
    ("tools" . (:foreground "#2aa9a0"))
    ("conversation" . (:foreground "#8fb339"))
    ("connectors" . (:foreground "#d9932e"))
    ("skills" . (:foreground "#b877db")))
  "The face of each category in the panel's bar and chart."
  :type '(alist :key-type string :value-type (choice face plist))
  :group 'ctx-sidecar)

(defconst ctx-sidecar-bar--open-share 0.5
  "With no known limit, how much of the bar the request takes.")

(defun ctx-sidecar-bar-face (id)
  "Return the face of the segment ID."
  (or (cdr (assoc id ctx-sidecar-bar-faces)) 'shadow))

(defun ctx-sidecar-bar--swatch (segment length glyph)
  "Return LENGTH characters of the bar's SEGMENT, with GLYPH for a category."
  (let ((id (plist-get segment :id)))
    (propertize (make-string length (pcase id ("free" ?░) ("unattributed" ?▒) (_ glyph)))
                'face (ctx-sidecar-bar-face id))))

(defun ctx-sidecar-bar--bar (column width)
  "Return the bar of COLUMN in WIDTH columns, left open if it has no limit."
  (let* ((open (plist-get column :limitNote))
         (span (if open (round (* width ctx-sidecar-bar--open-share)) width))
         (share 0)
         (bar ""))
    (seq-doseq (segment (plist-get column :bar))
      (cl-incf share (plist-get segment :share))
      (let ((stop (min span (round (* share span)))))
        (setq bar (concat bar (ctx-sidecar-bar--swatch segment (- stop (length bar)) ?█)))))
    (concat bar (and open (ctx-sidecar-layout-muted
                           (concat (make-string (max 0 (- width (length bar) 2)) ?╌) " ?"))))))

(defun ctx-sidecar-bar--mark (limit width)
  "Return an arrow under LIMIT in a bar of WIDTH, with its words where they fit."
  (let ((place (max 1 (min width (round (* width (plist-get limit :share))))))
        (text (plist-get limit :text)))
    (if (> place (/ width 2))
        (ctx-sidecar-layout-right (concat (ctx-sidecar-layout-cut text (- place 2)) " ▲") place)
      (concat (make-string (1- place) ?\s) "▲ " (ctx-sidecar-layout-cut text (- width place 1))))))

(defun ctx-sidecar-bar-label (label)
  "Return LABEL for a key, which wraps only between its entries."
  (ctx-sidecar-layout-muted (string-replace " " "\N{NO-BREAK SPACE}" (concat " " label))))

(defun ctx-sidecar-bar-legend (entries)
  "Return the key to ENTRIES."
  (mapconcat (lambda (entry)
               (concat (ctx-sidecar-bar--swatch entry 1 ?■) (ctx-sidecar-bar-label (plist-get entry :label))))
             (cl-remove-duplicates entries :key (lambda (entry) (plist-get entry :id)) :test #'equal :from-end t)
             " "))

(defun ctx-sidecar-bar-insert (columns width)
  "Insert the bars of COLUMNS, each WIDTH wide."
  (seq-do-indexed
   (lambda (column index)
     (insert "\n")
     (ctx-sidecar-layout-line (format "column:%d" index)
                              (propertize (concat (plist-get column :title) "  ") 'face 'ctx-sidecar-heading)
                              (plist-get column :summary))
     (insert (ctx-sidecar-bar--bar column width) "\n")
     (when-let* ((limit (plist-get column :limit)))
       (insert (ctx-sidecar-bar--mark limit width) "\n")))
   columns)
  (unless (seq-empty-p columns)
    (ctx-sidecar-layout-line
     "legend" "" (ctx-sidecar-bar-legend (seq-mapcat (lambda (column) (plist-get column :bar)) columns)))
    (when-let* ((note (plist-get (seq-first columns) :limitNote)))
      (ctx-sidecar-layout-line "limit" (propertize "? " 'face 'warning) note))))

(provide 'ctx-sidecar-bar)
;;; ctx-sidecar-bar.el ends here
