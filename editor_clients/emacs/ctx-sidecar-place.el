;;; ctx-sidecar-place.el --- Keep the reader's place  -*- lexical-binding: t; -*-

;;; Commentary:

;; Describes where the reader is by the `ctx-sidecar-id' of the lines, so
;; that the place can be found in another drawing.  A spot is (IDS BELOW
;; COLUMN): the ids of its line and of those above, nearest first, and how
;; far it is below the first.  If a line is gone, the next id stands in.

;;; Code:

(require 'cl-lib)
(eval-when-compile (require 'subr-x))

(defconst ctx-sidecar-place--most-anchors 200
  "Beyond this many, only lines that outlast their neighbours are noted.")

(defun ctx-sidecar-place--spot (position)
  "Return the spot of POSITION."
  (save-excursion
    (goto-char position)
    (let ((column (current-column)) (below 0) (count 0) ids)
      (forward-line 0)
      (while (let ((id (get-text-property (point) 'ctx-sidecar-id)))
               (cond ((null id) (unless ids (cl-incf below)))
                     ((or (< (cl-incf count) ctx-sidecar-place--most-anchors)
                          (get-text-property (point) 'ctx-sidecar-fold))
                      (push id ids)))
               (zerop (forward-line -1))))
      (list (nreverse ids) below column))))

(defun ctx-sidecar-place--starts ()
  "Return a table of the position of the line with each id."
  (let ((starts (make-hash-table :test #'equal)))
    (save-excursion
      (goto-char (point-max))
      (while (zerop (forward-line -1))
        (puthash (get-text-property (point) 'ctx-sidecar-id) (point) starts)))
    starts))

(defun ctx-sidecar-place--position (spot starts)
  "Return the position of SPOT.
STARTS has the position of each line."
  (pcase-let ((`(,ids ,below ,column) spot))
    (save-excursion
      (goto-char (or (cl-some (lambda (id) (gethash id starts)) ids) (point-min)))
      (when (gethash (car ids) starts)
        (forward-line below))
      (move-to-column column)
      (point))))

(defun ctx-sidecar-place-note ()
  "Return the reader's places in the current buffer.
Each is (WINDOW POINT START).  The first is that of the buffer itself."
  (cons (list nil (ctx-sidecar-place--spot (point)))
        (mapcar (lambda (window)
                  (list window
                        (ctx-sidecar-place--spot (window-point window))
                        (ctx-sidecar-place--spot (window-start window))))
                (get-buffer-window-list nil nil t))))

(defun ctx-sidecar-place-go (places)
  "Return to PLACES.  A window that has none takes the buffer's."
  (let ((starts (ctx-sidecar-place--starts))
        (windows (get-buffer-window-list nil nil t)))
    (when places
      (goto-char (ctx-sidecar-place--position (nth 1 (car places)) starts)))
    (dolist (window windows)
      (pcase-let ((`(,_ ,point ,start) (or (assq window places) (car places))))
        (when start
          (set-window-start window (ctx-sidecar-place--position start starts) t))
        (when point
          (set-window-point window (ctx-sidecar-place--position point starts)))))))

(provide 'ctx-sidecar-place)
;;; ctx-sidecar-place.el ends here
