;;; ctx-sidecar-overview.el --- The overview across sessions  -*- lexical-binding: t; -*-

;;; Commentary:

;; Shows the overview as the server words it.

;;; Code:

(require 'ctx-sidecar-watch)

(defvar-local ctx-sidecar-overview--errand nil
  "Stands for the latest request, so that a late answer is dropped.")

(defun ctx-sidecar-overview--fill (text)
  "Let TEXT be all of the current buffer."
  (with-silent-modifications
    (erase-buffer)
    (save-excursion (insert text))))

(defun ctx-sidecar-overview--fetch (params)
  "Fill the current buffer with the overview of PARAMS, without waiting."
  (ctx-sidecar-server-require)
  (ctx-sidecar-overview--fill "Reading the sessions…")
  (let ((buffer (current-buffer))
        (errand (setq ctx-sidecar-overview--errand (make-symbol "errand"))))
    (ctx-sidecar-server-request
     :context/overviewText `(:width ,(max 20 (min 110 (1- (window-body-width)))) ,@params)
     (lambda (result failure)
       (when (and (buffer-live-p buffer) (eq errand (buffer-local-value 'ctx-sidecar-overview--errand buffer)))
         (with-current-buffer buffer
           (ctx-sidecar-overview--fill
            (or (plist-get failure :message) (mapconcat #'identity (plist-get result :lines) "\n")))))))))

;;;###autoload
(defun ctx-sidecar-overview (&optional all since)
  "Show what this project's sessions have in common, and what would save most.
With ALL, look at every session on the machine.  SINCE is a period
such as \"7d\".  With a prefix argument, ask for both."
  (interactive (and current-prefix-arg
                    (list (y-or-n-p "Every project on this machine? ")
                          (read-string "Since (such as 7d; empty for all time): "))))
  (let* ((folder (ctx-sidecar-watch-folder (ctx-sidecar-watch-require)))
         (params (append (unless all (list :cwd folder))
                         (unless (member since '(nil "")) (list :since since)))))
    (ctx-sidecar-server-require)
    (pop-to-buffer "*ctx-sidecar overview*")
    (special-mode)
    (buffer-disable-undo)
    (setq default-directory (file-name-as-directory folder))
    (setq-local revert-buffer-function (lambda (&rest _) (ctx-sidecar-overview--fetch params)))
    (ctx-sidecar-overview--fetch params)))

(provide 'ctx-sidecar-overview)
;;; ctx-sidecar-overview.el ends here
