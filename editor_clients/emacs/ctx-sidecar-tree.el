;;; ctx-sidecar-tree.el --- Lay out the table of parts  -*- lexical-binding: t; -*-

;;; Commentary:

;; Where room is short, notes go first, then shares, and names last.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-layout)
(require 'seq)
(require 'subr-x)

(defconst ctx-sidecar-tree--figure-width 10)
(defconst ctx-sidecar-tree--share-width 5)
(defconst ctx-sidecar-tree--titled-width 17)
(defconst ctx-sidecar-tree--least-name 26)
(defconst ctx-sidecar-tree--ample-name 48)
(defconst ctx-sidecar-tree--least-note 16)

(defun ctx-sidecar-tree--widths (width columns)
  "Share out WIDTH among a name, the figures and shares of COLUMNS, and a note."
  (let* ((full (+ ctx-sidecar-tree--figure-width ctx-sidecar-tree--share-width))
         (share (if (> (- width (* columns full)) ctx-sidecar-tree--least-name) ctx-sidecar-tree--share-width 0))
         (cell (if (> (- width (* columns ctx-sidecar-tree--titled-width)) ctx-sidecar-tree--ample-name)
                   ctx-sidecar-tree--titled-width
                 (+ ctx-sidecar-tree--figure-width share)))
         (room (- width (* columns cell)))
         (name (if (< (- room ctx-sidecar-tree--ample-name) ctx-sidecar-tree--least-note)
                   room
                 (max ctx-sidecar-tree--ample-name (floor (* room 0.55))))))
    (list (max 12 name) (- cell share) share (- room name 2))))

(defun ctx-sidecar-tree-details (row)
  "Return all that is known of ROW.
Its line shows only what fits."
  (cl-destructuring-bind (&key label note path cells &allow-other-keys) row
    (let ((counts (seq-map (lambda (cell)
                             (and (plist-get cell :tokens)
                                  (format "%s tokens (%s)" (plist-get cell :text) (plist-get cell :method))))
                           cells)))
      (string-join (seq-difference `(,label ,note ,path ,@counts) '(nil "")) "\n"))))

(defun ctx-sidecar-tree--cell (cell figure-width share-width)
  "Return CELL, which may be nil, in FIGURE-WIDTH and SHARE-WIDTH columns."
  (let* ((share (plist-get cell :share))
         (percent (cond ((null share) "") ((< 0 share 0.01) "<1%") (t (format "%.0f%%" (* 100 share))))))
    (concat (ctx-sidecar-layout-right (or (plist-get cell :text) "") figure-width)
            (and (> share-width 0) (ctx-sidecar-layout-muted (ctx-sidecar-layout-right percent share-width))))))

(defun ctx-sidecar-tree--name (row width)
  "Return the name of ROW in WIDTH columns.
A path keeps its file's name."
  (let ((label (plist-get row :label)))
    (ctx-sidecar-layout-shorten
     label width (or (plist-get row :path) (string-match-p "\\`[^ ]*[/\\][^ ]*\\'" label)))))

(defun ctx-sidecar-tree--rows (rows indent widths open-p)
  "Insert ROWS after the string INDENT, and the children of the open ones.
WIDTHS are those of the columns.  OPEN-P says whether a row is open."
  (pcase-let ((`(,name-width ,figure-width ,share-width ,note-width) widths))
    (seq-doseq (row rows)
      (cl-destructuring-bind (&key id label note cells part children hasMore &allow-other-keys) row
        (let* ((fold (cond ((seq-empty-p children) nil) ((funcall open-p row) 'open) (t 'closed)))
               (sign (pcase fold ('open "▾ ") ('closed "▸ ") (_ (if (eq hasMore t) "+ " "  "))))
               (room (- name-width (length indent) 3))
               (name (ctx-sidecar-tree--name row room)))
          (ctx-sidecar-layout-line
           (concat "row:" id) indent
           (concat (ctx-sidecar-layout-clickable (concat (ctx-sidecar-layout-muted sign) name)
                                                 (ctx-sidecar-tree-details row))
                   (make-string (max 0 (- room (string-width name))) ?\s)
                   ;; A font's wide characters are seldom exactly two columns.
                   (propertize " " 'display `(space :align-to ,name-width))
                   (mapconcat (lambda (cell) (ctx-sidecar-tree--cell cell figure-width share-width)) cells "")
                   (and (> note-width 0)
                        (ctx-sidecar-layout-muted (concat "  " (ctx-sidecar-layout-cut note note-width)))))
           'ctx-sidecar-row row
           'ctx-sidecar-fold fold
           'ctx-sidecar-part (and part (cons label part)))
          (when (eq fold 'open)
            (ctx-sidecar-tree--rows children (concat indent (if (> note-width 0) "  " " ")) widths open-p)))))))

(defun ctx-sidecar-tree-insert (panel by width open-p)
  "Insert the rows of PANEL, in the grouping BY, in WIDTH columns.
OPEN-P says whether a row is open."
  (cl-destructuring-bind (&key columns rows counted &allow-other-keys) panel
    (unless (seq-empty-p rows)
      (let* ((widths (ctx-sidecar-tree--widths width (length columns)))
             (cell (+ (nth 1 widths) (nth 2 widths))))
        (ctx-sidecar-layout-heading
         (concat (ctx-sidecar-layout-left (concat "By " by) (car widths))
                 (mapconcat (lambda (column)
                              (ctx-sidecar-layout-right (ctx-sidecar-layout-cut (plist-get column :title) (1- cell))
                                                        cell))
                            columns ""))
         "table")
        (ctx-sidecar-tree--rows rows "" widths open-p))
      (unless (member counted '(nil ""))
        (ctx-sidecar-layout-line "counted" "" (ctx-sidecar-layout-muted counted))))))

(provide 'ctx-sidecar-tree)
;;; ctx-sidecar-tree.el ends here
