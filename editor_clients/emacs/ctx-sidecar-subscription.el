;;; ctx-sidecar-subscription.el --- One session's usage  -*- lexical-binding: t; -*-

;;; Commentary:

;; A subscription holds the usage that the server last pushed for a
;; session, and is kept up through the server's hangs and restarts.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-heartbeat)
(require 'ctx-sidecar-server)
(eval-when-compile (require 'subr-x))

(cl-defstruct (ctx-sidecar-subscription (:constructor ctx-sidecar-subscription-make) (:copier nil))
  "What is known about one session."
  session
  (on-update nil :documentation "Called with the subscription when its usage has changed.")
  (usage nil :documentation "Nil unless it is from this server, about this session.")
  (doubted nil :documentation "Whether the server has been silent since the usage came.")
  (refusal nil :documentation "Why the server would not subscribe.")
  id
  (attempt 0 :documentation "Tells the latest subscribe request from older ones."))

(defvar ctx-sidecar-subscription--live nil)

(defconst ctx-sidecar-subscription--silence
  "The server does not answer.  If that lasts, try M-x ctx-sidecar-restart.")

(defun ctx-sidecar-subscription-display (subscription)
  "Return the :text, :tooltip, :level and :status to show for SUBSCRIPTION."
  (let ((display (plist-get (ctx-sidecar-subscription-usage subscription) :display))
        (refusal (ctx-sidecar-subscription-refusal subscription)))
    (cond ((and display (ctx-sidecar-subscription-doubted subscription))
           (list :text (concat "not current: " (plist-get display :text))
                 :tooltip ctx-sidecar-subscription--silence
                 :level (plist-get display :level)
                 :status "not current: the server does not answer"))
          (display)
          (refusal `(:text "context: session unavailable" :tooltip ,refusal))
          (ctx-sidecar-server-silent `(:text "context: no answer" :tooltip ,ctx-sidecar-subscription--silence))
          ((pcase ctx-sidecar-server-state
             ('restarting '(:text "context: restarting" :tooltip "The server stopped and is being restarted."))
             ('missing `(:text "context: no server" :tooltip ,(ctx-sidecar-options-install-advice)))
             ('failed '(:text "context: server failed"
                        :tooltip "See M-x ctx-sidecar-log, then try M-x ctx-sidecar-restart."))
             ('stopped '(:tooltip "The server is stopped."))
             (_ '(:tooltip "Waiting for the server…")))))))

(defun ctx-sidecar-subscription--publish (subscription usage &optional refusal)
  "Give SUBSCRIPTION its new USAGE, or the REFUSAL that came instead."
  (setf (ctx-sidecar-subscription-usage subscription) usage
        (ctx-sidecar-subscription-refusal subscription) refusal
        (ctx-sidecar-subscription-doubted subscription) ctx-sidecar-server-silent)
  (funcall (ctx-sidecar-subscription-on-update subscription) subscription)
  (force-mode-line-update t))

(defun ctx-sidecar-subscription--unsubscribe (id)
  "End the server's subscription ID, unless it is nil."
  (when id
    (ctx-sidecar-server-request :context/unsubscribe (list :subscriptionId id) #'ignore)))

(defun ctx-sidecar-subscription--release (subscription)
  "Make SUBSCRIPTION deaf to pushes, and to an answer that is on its way."
  (ctx-sidecar-subscription--unsubscribe (ctx-sidecar-subscription-id subscription))
  (setf (ctx-sidecar-subscription-id subscription) nil)
  (cl-incf (ctx-sidecar-subscription-attempt subscription)))

(defun ctx-sidecar-subscription-renew (subscription)
  "Ask for the usage of SUBSCRIPTION afresh, keeping the present one meanwhile."
  (let ((attempt (ctx-sidecar-subscription--release subscription)))
    (when (eq ctx-sidecar-server-state 'running)
      (ctx-sidecar-server-request
       :context/subscribe
       (list :session (ctx-sidecar-subscription-session subscription)
             :withTitle (ctx-sidecar-options-with-title))
       (lambda (result failure)
         (if (/= attempt (ctx-sidecar-subscription-attempt subscription))
             (ctx-sidecar-subscription--unsubscribe (plist-get result :subscriptionId))
           (setf (ctx-sidecar-subscription-id subscription) (plist-get result :subscriptionId))
           (ctx-sidecar-subscription--publish subscription (plist-get result :usage)
                                              (plist-get failure :message))))))))

(defun ctx-sidecar-subscription-renew-all ()
  "Ask for every usage afresh."
  (mapc #'ctx-sidecar-subscription-renew ctx-sidecar-subscription--live))

(defun ctx-sidecar-subscription-follow (subscription session)
  "Let SUBSCRIPTION forget its usage, and ask for that of SESSION."
  (cl-pushnew subscription ctx-sidecar-subscription--live)
  (setf (ctx-sidecar-subscription-session subscription) session)
  (ctx-sidecar-subscription-renew subscription)
  (ctx-sidecar-subscription--publish subscription nil))

(defun ctx-sidecar-subscription-close (subscription)
  "End SUBSCRIPTION."
  (setq ctx-sidecar-subscription--live (remq subscription ctx-sidecar-subscription--live))
  (ctx-sidecar-subscription--release subscription))

(defun ctx-sidecar-subscription--on-state ()
  "Drop whatever an earlier server has said."
  (ctx-sidecar-heartbeat-reset)
  (dolist (subscription ctx-sidecar-subscription--live)
    (setf (ctx-sidecar-subscription-id subscription) nil)
    (ctx-sidecar-subscription-follow subscription (ctx-sidecar-subscription-session subscription))))

(defun ctx-sidecar-subscription--on-pulse ()
  "Doubt every usage from a silence until a new one has come.
A server that has just woken may not have seen the latest turn yet."
  (if (not ctx-sidecar-server-silent)
      (ctx-sidecar-subscription-renew-all)
    (dolist (subscription ctx-sidecar-subscription--live)
      (ctx-sidecar-subscription--publish subscription (ctx-sidecar-subscription-usage subscription)))))

(defun ctx-sidecar-subscription--on-change (change)
  "Publish the usage in CHANGE, unless its subscription has ended."
  (when-let* ((subscription (cl-find (plist-get change :subscriptionId) ctx-sidecar-subscription--live
                                     :key #'ctx-sidecar-subscription-id :test #'equal)))
    (ctx-sidecar-subscription--publish subscription (plist-get change :usage))))

(add-hook 'ctx-sidecar-server-state-hook #'ctx-sidecar-subscription--on-state)
(add-hook 'ctx-sidecar-server-change-functions #'ctx-sidecar-subscription--on-change)
(add-hook 'ctx-sidecar-options-hook #'ctx-sidecar-subscription-renew-all)
(add-hook 'ctx-sidecar-heartbeat-hook #'ctx-sidecar-subscription--on-pulse)

(provide 'ctx-sidecar-subscription)
;;; ctx-sidecar-subscription.el ends here
