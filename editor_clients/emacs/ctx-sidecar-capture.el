;;; ctx-sidecar-capture.el --- Set up capture for a kernel  -*- lexical-binding: t; -*-

;;; Commentary:

;; Runs "ctx-sidecar setup", once the user has seen what it would change.

;;; Code:

(require 'ctx-sidecar-watch)
(require 'seq)

(defun ctx-sidecar-capture--read-kernel ()
  "Return the kernel whose figure lacks a setup, or else ask for one."
  (let ((usage (ctx-sidecar-subscription-usage (ctx-sidecar-watch-require))))
    (ctx-sidecar-server-require)
    (or (plist-get (plist-get usage :setup) :kernel)
        (completing-read "Set up capture for: " ctx-sidecar-server-setup-kernels nil t))))

;;;###autoload
(defun ctx-sidecar-setup (kernel)
  "Set up capture for KERNEL, after showing what that would change."
  (interactive (list (ctx-sidecar-capture--read-kernel)))
  (let* ((plan (ctx-sidecar-server-ask :context/setup (list :kernel kernel :dryRun t)))
         (changes (seq-map (lambda (change)
                             (format "%s: %s" (plist-get change :path) (plist-get change :summary)))
                           (plist-get plan :changes))))
    (unless changes
      (user-error "Capture is already set up for %s" kernel))
    (unless (y-or-n-p (format "%s\nSet up capture for %s with these changes? "
                              (mapconcat #'identity changes "\n") kernel))
      (user-error "Nothing was changed"))
    (ctx-sidecar-server-ask :context/setup (list :kernel kernel))
    (message "Capture is set up.  Restart %s to use it." kernel)))

(provide 'ctx-sidecar-capture)
;;; ctx-sidecar-capture.el ends here
