;;; ctx-sidecar-watch.el --- Subscriptions for the projects on screen  -*- lexical-binding: t; -*-

;;; Commentary:

;; Each folder that a window shows has one watch: a subscription to its
;; session, and the usage that the server last pushed for it.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-server)
(require 'project)
(eval-when-compile (require 'subr-x))

(cl-defstruct (ctx-sidecar-watch (:constructor ctx-sidecar-watch--make) (:copier nil))
  "What is known about one folder's session."
  folder
  (usage nil :documentation "Nil unless it is from this server, about this session.")
  (refusal nil :documentation "Why the server would not subscribe.")
  subscription
  (attempt 0 :documentation "Tells the latest subscribe request from older ones."))

(defvar ctx-sidecar-watch-functions nil
  "Functions called with a watch whose usage has changed.")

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

(defun ctx-sidecar-watch-session (watch)
  "Return the reference to the session that WATCH follows."
  (let ((folder (ctx-sidecar-watch-folder watch)))
    (or (cdr (assoc folder ctx-sidecar-watch--choices))
        (list :cwd folder))))

(defun ctx-sidecar-watch-display (watch)
  "Return the :text, :tooltip and :level to show for WATCH."
  (or (plist-get (ctx-sidecar-watch-usage watch) :display)
      (pcase (or (ctx-sidecar-watch-refusal watch) ctx-sidecar-server-state)
        ((and (pred stringp) refusal) `(:text "context: session unavailable" :tooltip ,refusal))
        ('restarting '(:text "context: restarting" :tooltip "The server stopped and is being restarted."))
        ('missing `(:text "context: no server" :tooltip ,(ctx-sidecar-options-install-advice)))
        ('failed '(:text "context: server failed"
                   :tooltip "See M-x ctx-sidecar-log, then try M-x ctx-sidecar-restart."))
        ('stopped '(:tooltip "The server is stopped."))
        (_ '(:tooltip "Waiting for the server…")))))

;;;; Subscribing

(defun ctx-sidecar-watch--publish (watch usage &optional refusal)
  "Give WATCH its new USAGE, or the REFUSAL that came instead."
  (setf (ctx-sidecar-watch-usage watch) usage
        (ctx-sidecar-watch-refusal watch) refusal)
  (run-hook-with-args 'ctx-sidecar-watch-functions watch)
  (force-mode-line-update t))

(defun ctx-sidecar-watch--unsubscribe (subscription)
  "End SUBSCRIPTION, unless it is nil."
  (when subscription
    (ctx-sidecar-server-request :context/unsubscribe (list :subscriptionId subscription) #'ignore)))

(defun ctx-sidecar-watch--release (watch)
  "Make WATCH deaf to its subscription, and to one that is on its way."
  (ctx-sidecar-watch--unsubscribe (ctx-sidecar-watch-subscription watch))
  (setf (ctx-sidecar-watch-subscription watch) nil)
  (cl-incf (ctx-sidecar-watch-attempt watch)))

(defun ctx-sidecar-watch-renew (watch)
  "Ask for the usage of WATCH afresh, keeping the present one meanwhile."
  (ctx-sidecar-watch--release watch)
  (when (eq ctx-sidecar-server-state 'running)
    (let ((attempt (ctx-sidecar-watch-attempt watch)))
      (ctx-sidecar-server-request
       :context/subscribe (list :session (ctx-sidecar-watch-session watch))
       (lambda (result refusal)
         (if (/= attempt (ctx-sidecar-watch-attempt watch))
             (ctx-sidecar-watch--unsubscribe (plist-get result :subscriptionId))
           (setf (ctx-sidecar-watch-subscription watch) (plist-get result :subscriptionId))
           (ctx-sidecar-watch--publish watch (plist-get result :usage) refusal)))))))

(defun ctx-sidecar-watch--start-over (watch)
  "Forget the usage of WATCH and ask for it again."
  (ctx-sidecar-watch--publish watch nil)
  (ctx-sidecar-watch-renew watch))

(defun ctx-sidecar-watch-choose (watch session)
  "Follow SESSION from now on, in the folder of WATCH."
  (let ((folder (ctx-sidecar-watch-folder watch)))
    (setf (alist-get folder ctx-sidecar-watch--choices nil nil #'equal) session)
    (when-let* ((live (ctx-sidecar-watch--find folder)))
      (ctx-sidecar-watch--start-over live))))

(defun ctx-sidecar-watch--on-state ()
  "Drop whatever an earlier server has said."
  (dolist (watch ctx-sidecar-watch--all)
    (setf (ctx-sidecar-watch-subscription watch) nil)
    (ctx-sidecar-watch--start-over watch)))

(defun ctx-sidecar-watch--on-change (change)
  "Publish the usage in CHANGE, unless its subscription has ended."
  (when-let* ((watch (cl-find (plist-get change :subscriptionId) ctx-sidecar-watch--all
                              :key #'ctx-sidecar-watch-subscription :test #'equal)))
    (ctx-sidecar-watch--publish watch (plist-get change :usage))))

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
        (ctx-sidecar-watch--release watch)))
    (dolist (folder (cl-remove-if #'ctx-sidecar-watch--find folders))
      (push (ctx-sidecar-watch--make :folder folder) ctx-sidecar-watch--all)
      (ctx-sidecar-watch--start-over (car ctx-sidecar-watch--all)))))

(defconst ctx-sidecar-watch--hooks
  '((ctx-sidecar-server-state-hook . ctx-sidecar-watch--on-state)
    (ctx-sidecar-server-change-functions . ctx-sidecar-watch--on-change)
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
  (setq ctx-sidecar-watch--all nil))

(provide 'ctx-sidecar-watch)
;;; ctx-sidecar-watch.el ends here
