;;; ctx-sidecar-picker.el --- Choose the session to show  -*- lexical-binding: t; -*-

;;; Commentary:

;; Follow the project, follow one kernel in it, or pin a session.

;;; Code:

(require 'ctx-sidecar-watch)
(require 'seq)

(defun ctx-sidecar-picker-read (prompt choices)
  "Ask with PROMPT for one of CHOICES, and return its value.
CHOICES is an alist of labels and values, offered in its own order."
  (let ((table (lambda (input predicate action)
                 (if (eq action 'metadata)
                     '(metadata (display-sort-function . identity) (cycle-sort-function . identity))
                   (complete-with-action action choices input predicate))))
        (completion-ignore-case t))
    (cdr (assoc (completing-read (format-prompt prompt (caar choices)) table nil t nil nil (caar choices))
                choices))))

(defun ctx-sidecar-picker--pin (session)
  "Return the label and the reference with which to pin SESSION."
  (cl-destructuring-bind (&key kernel id path title model updatedAt &allow-other-keys) session
    (cons (replace-regexp-in-string
           "[[:cntrl:]]" " "
           (format "Pin %s: %s (%s, %s UTC, %s)"
                   kernel
                   (truncate-string-to-width (or title "untitled") 40 nil nil "…")
                   (or model "no model")
                   (string-replace "T" " " (seq-take updatedAt 16))
                   id))
          (list :kernel kernel :id id :path path))))

;;;###autoload
(defun ctx-sidecar-pick-session ()
  "Choose whether to follow this project, one kernel in it, or one session."
  (interactive)
  (let* ((watch (ctx-sidecar-watch-require))
         (folder (ctx-sidecar-watch-folder watch))
         (sessions (plist-get (ctx-sidecar-server-ask :context/sessions (list :cwd folder)) :sessions))
         (kernels (seq-uniq (seq-map (lambda (session) (plist-get session :kernel)) sessions)))
         (choices `(("Follow this folder" :cwd ,folder)
                    ,@(mapcar (lambda (kernel)
                                (list (format "Follow %s in this folder" kernel) :kernel kernel :cwd folder))
                              kernels)
                    ,@(seq-map #'ctx-sidecar-picker--pin sessions))))
    (ctx-sidecar-watch-choose watch (ctx-sidecar-picker-read "Agent session" choices))))

(provide 'ctx-sidecar-picker)
;;; ctx-sidecar-picker.el ends here
