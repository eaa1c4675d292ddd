;;; ctx-sidecar-layout.el --- Lines and cells of the panel  -*- lexical-binding: t; -*-

;;; Commentary:

;; What the panel's sections are made of.  A line may have these properties:
;;
;;   ctx-sidecar-id      the same from one panel to the next
;;   ctx-sidecar-row     the server's row
;;   ctx-sidecar-fold    `open' or `closed', on a row with children
;;   ctx-sidecar-part    (TITLE . REFERENCE), on a line with text to open
;;   ctx-sidecar-setup   the kernel for which it offers to set up capture
;;   ctx-sidecar-join    non-nil if it offers the mode line's session
;;
;; The characters of the chart have their bar in `ctx-sidecar-bar'.

;;; Code:

(require 'ctx-sidecar-options)

(defface ctx-sidecar-heading '((t :inherit bold))
  "Face of the panel's headings."
  :group 'ctx-sidecar)

(defun ctx-sidecar-layout-line (id label text &rest properties)
  "Insert a line known as ID, of LABEL and TEXT, with PROPERTIES.
If TEXT wraps, it hangs below itself."
  (insert (apply #'propertize (concat label text "\n")
                 'ctx-sidecar-id id
                 'wrap-prefix (make-string (string-width label) ?\s)
                 properties)))

(defun ctx-sidecar-layout-heading (title &optional id)
  "Insert an empty line and the heading TITLE, known by itself or as ID."
  (insert "\n")
  (ctx-sidecar-layout-line (concat "heading:" (or id title)) "" (propertize title 'face 'ctx-sidecar-heading)))

(defun ctx-sidecar-layout-muted (text)
  "Return TEXT in the face for what matters less."
  (propertize text 'face 'shadow))

(defun ctx-sidecar-layout-clickable (text help)
  "Return TEXT as something to click, with the tooltip HELP."
  ;; A list of its own keeps the highlight from running into a neighbour's.
  (propertize text
              'mouse-face (list 'highlight)
              'help-echo (and help (propertize help 'help-echo-inhibit-substitution t))))

(defun ctx-sidecar-layout-cut (text width)
  "Cut TEXT to WIDTH columns, at its end."
  (truncate-string-to-width text (max width 1) nil nil "…"))

(defun ctx-sidecar-layout-shorten (text width &optional keep-end)
  "Cut TEXT to WIDTH columns: in the middle, or with KEEP-END at its start."
  (let ((whole (string-width text))
        (head (if keep-end 0 (/ width 2))))
    (cond ((<= whole width) text)
          ((< width 2) "")
          (t (concat (truncate-string-to-width text head)
                     "…"
                     (truncate-string-to-width text whole (- whole (- width head 1))))))))

(defun ctx-sidecar-layout-left (text width)
  "Return TEXT in exactly WIDTH columns."
  (truncate-string-to-width (ctx-sidecar-layout-shorten text width) (max width 0) nil ?\s))

(defun ctx-sidecar-layout-right (text width)
  "Return TEXT at the right end of WIDTH columns."
  (concat (make-string (max 0 (- width (string-width text))) ?\s) text))

(provide 'ctx-sidecar-layout)
;;; ctx-sidecar-layout.el ends here
