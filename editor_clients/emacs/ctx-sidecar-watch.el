;;; ctx-sidecar-watch.el --- Subscriptions for the projects on screen  -*- lexical-binding: t; -*-

;;; Commentary:

;; Each folder that a window shows has one watch: a subscription to its
;; session, or to the one that the user picked there.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-subscription)
(require 'ctx-sidecar-threshold)
(require 'project)
(eval-when-compile (require 'subr-x))

(defvar desktop-globals-to-save)

(cl-defstruct (ctx-sidecar-watch (:include ctx-sidecar-subscription (on-update #'ctx-sidecar-watch--on-update))
                                 (:constructor ctx-sidecar-watch--make)
                                 (:copier nil))
  "The subscription of one folder."
  folder)

(defvar ctx-sidecar-watch-functions nil
  "Functions called with a watch whose usage has changed.")

(defvar ctx-sidecar-watch-choice-functions nil
  "Functions called with a watch for which the user has picked a session.")

(defvar ctx-sidecar-watch--all nil
  "The watches of the folders on screen.")

(defvar ctx-sidecar-watch--choices nil
  "Alist of folders, and the sessions that the user picked for them.")

(defvar-local ctx-sidecar-watch--place nil
  "The buffer's `default-directory' when last seen, and its folder.")
(put 'ctx-sidecar-watch--place 'permanent-local t)

;;;; Reading

(defun ctx-sidecar-watch-current ()
  "Return the current buffer's watch, or nil."
  (ctx-sidecar-watch--find (cdr ctx-sidecar-watch--place)))

(defun ctx-sidecar-watch--find (folder)
  "Return the watch of FOLDER, or nil."
  (cl-find folder ctx-sidecar-watch--all :key #'ctx-sidecar-watch-folder :test #'equal))

(defun ctx-sidecar-watch-require ()
  "Return the current buffer's watch for a command, starting it if need be."
  (ctx-sidecar-watch-start)
  (or (ctx-sidecar-watch-current)
      (user-error "Only an agent in a local folder can be watched")))

;;;; Choosing

(defun ctx-sidecar-watch--on-update (watch)
  "Pass on that the usage of WATCH has changed."
  (ctx-sidecar-threshold-observe (ctx-sidecar-watch-usage watch))
  (run-hook-with-args 'ctx-sidecar-watch-functions watch))

(defun ctx-sidecar-watch--follow-choice (watch)
  "Let WATCH follow the session that was picked for its folder, or the folder."
  (let* ((folder (ctx-sidecar-watch-folder watch))
         (session (or (cdr (assoc folder ctx-sidecar-watch--choices)) (list :cwd folder))))
    (unless (equal session (ctx-sidecar-watch-session watch))
      (ctx-sidecar-subscription-follow watch session))))

(defun ctx-sidecar-watch-choose (watch session)
  "Follow SESSION from now on, in the folder of WATCH."
  (let ((folder (ctx-sidecar-watch-folder watch)))
    (setf (alist-get folder ctx-sidecar-watch--choices nil nil #'equal) session)
    (when-let* ((live (ctx-sidecar-watch--find folder)))
      (ctx-sidecar-subscription-follow live session)
      (run-hook-with-args 'ctx-sidecar-watch-choice-functions live))))

(with-eval-after-load 'desktop
  (add-to-list 'desktop-globals-to-save 'ctx-sidecar-watch--choices))

;;;; Following the windows

(defun ctx-sidecar-watch--folder-of (buffer)
  "Return BUFFER's project root or else its directory, or nil if remote."
  (with-current-buffer buffer
    (unless (equal default-directory (car ctx-sidecar-watch--place))
      (setq ctx-sidecar-watch--place (list default-directory))
      (when (and default-directory (not (file-remote-p default-directory)))
        (let* ((project (ignore-errors (project-current)))
               (root (if project (project-root project) default-directory)))
          (setcdr ctx-sidecar-watch--place (directory-file-name (expand-file-name root))))))
    (cdr ctx-sidecar-watch--place)))

(defun ctx-sidecar-watch--sync (&rest _)
  "Watch exactly the folders that are on screen."
  (let (folders)
    (walk-windows (lambda (window)
                    (when-let* ((folder (ctx-sidecar-watch--folder-of (window-buffer window))))
                      (cl-pushnew folder folders :test #'equal)))
                  'no-minibuffer t)
    (dolist (watch ctx-sidecar-watch--all)
      (unless (member (ctx-sidecar-watch-folder watch) folders)
        (setq ctx-sidecar-watch--all (remq watch ctx-sidecar-watch--all))
        (ctx-sidecar-subscription-close watch)))
    (dolist (folder (cl-remove-if #'ctx-sidecar-watch--find folders))
      (push (ctx-sidecar-watch--make :folder folder) ctx-sidecar-watch--all))
    (mapc #'ctx-sidecar-watch--follow-choice ctx-sidecar-watch--all)))

(defconst ctx-sidecar-watch--hooks
  '((desktop-after-read-hook . ctx-sidecar-watch--sync)
    (window-buffer-change-functions . ctx-sidecar-watch--sync)
    ;; A shell changes its directory while its window stays the same.
    (post-command-hook . ctx-sidecar-watch--sync))
  "The hooks that keep the watches up to date, with their functions.")

(defun ctx-sidecar-watch-start ()
  "Watch the folders on screen, starting the server if need be."
  (pcase-dolist (`(,hook . ,function) ctx-sidecar-watch--hooks)
    (add-hook hook function))
  (when (eq ctx-sidecar-server-state 'stopped)
    (ctx-sidecar-restart))
  (ctx-sidecar-watch--sync))

(defun ctx-sidecar-watch-stop ()
  "End every watch, and the server."
  (ctx-sidecar-server-stop)
  (pcase-dolist (`(,hook . ,function) ctx-sidecar-watch--hooks)
    (remove-hook hook function))
  (mapc #'ctx-sidecar-subscription-close ctx-sidecar-watch--all)
  (setq ctx-sidecar-watch--all nil))

(provide 'ctx-sidecar-watch)
;;; ctx-sidecar-watch.el ends here
