;;; ctx-sidecar-server.el --- The server's process  -*- lexical-binding: t; -*-

;;; Commentary:

;; Starts the server, restarts it after a crash, and talks to it.  One
;; server answers for every project, so this uses jsonrpc.el and not Eglot.

;;; Code:

(require 'ctx-sidecar-options)
(require 'jsonrpc)
(require 'map)
(eval-when-compile (require 'subr-x))

(defconst ctx-sidecar-server--restart-delays '(0.5 1 2 4)
  "Seconds to wait after each crash in a row, before giving up.")

(defconst ctx-sidecar-server--healthy-after 60
  "Seconds after which a server's crash no longer counts as in a row.")

(defconst ctx-sidecar-server--search-every 3
  "Seconds between two searches for a missing server.")

(defconst ctx-sidecar-server--log " *ctx-sidecar log*"
  "Name of the buffer that takes the server's standard error.")

(defvar ctx-sidecar-server-state 'stopped
  "One of `stopped', `starting', `running', `restarting', `missing', `failed'.")

(defvar ctx-sidecar-server-silent nil
  "Whether a running server has stopped answering.")

(defvar ctx-sidecar-server-setup-kernels nil
  "The kernels for which the server can set up capture.")

(defvar ctx-sidecar-server-state-hook nil
  "Hook run when `ctx-sidecar-server-state' has changed.")

(defvar ctx-sidecar-server-change-functions nil
  "Functions called with the parameters of each context/didChange.")

(defvar ctx-sidecar-server--connection nil)
(defvar ctx-sidecar-server--crashes 0)
(defvar ctx-sidecar-server--restart-timer nil)

;;;; Talking

(defun ctx-sidecar-server-request (method params callback)
  "Send METHOD with PARAMS, and later call CALLBACK with the outcome.
CALLBACK takes the result and a failure with a :message, one of which is
nil.  It is not called if this server has ended by then."
  (when-let* ((connection ctx-sidecar-server--connection)
              ((jsonrpc-running-p connection)))
    (cl-flet ((finish (result failure)
                (when (and (eq connection ctx-sidecar-server--connection)
                           (jsonrpc-running-p connection))
                  (funcall callback result failure))))
      (jsonrpc-async-request
       connection method params
       :timeout nil
       :success-fn (lambda (result) (finish result nil))
       :error-fn (lambda (failure) (finish nil failure))))))

(defun ctx-sidecar-server-require ()
  "Wait for a server that is starting, and signal a `user-error' if none answers."
  (while (memq ctx-sidecar-server-state '(starting restarting))
    (accept-process-output nil 0.05))
  (pcase ctx-sidecar-server-state
    ('running nil)
    ('missing (user-error "%s" (ctx-sidecar-options-install-advice)))
    (_ (user-error "The ctx-sidecar server is not running; see M-x ctx-sidecar-log")))
  ;; A server that was only busy gets a moment, but one that hangs must not hold Emacs up.
  (with-timeout (3 (user-error "The ctx-sidecar server does not answer; try M-x ctx-sidecar-restart"))
    (while ctx-sidecar-server-silent
      (accept-process-output nil 0.05))))

(defun ctx-sidecar-server-ask (method params)
  "Send METHOD with PARAMS for a command, and wait for the result.
Signal a `user-error' if it fails."
  (ctx-sidecar-server-require)
  (condition-case failure
      (jsonrpc-request ctx-sidecar-server--connection method params :timeout 120)
    (jsonrpc-error (user-error "%s" (alist-get 'jsonrpc-error-message (cddr failure))))))

(defun ctx-sidecar-server--send-settings ()
  "Tell a running server the user's settings."
  (when (eq ctx-sidecar-server-state 'running)
    (jsonrpc-notify ctx-sidecar-server--connection :workspace/didChangeConfiguration
                    `(:settings (:ctxSidecar ,(ctx-sidecar-options-settings))))))

(defun ctx-sidecar-server--on-notification (connection method params)
  "Handle the notification METHOD with PARAMS from CONNECTION."
  (when (eq connection ctx-sidecar-server--connection)
    (pcase method
      ('context/didChange (run-hook-with-args 'ctx-sidecar-server-change-functions params))
      ('window/showMessage (message "ctx-sidecar: %s" (plist-get params :message))))))

(defun ctx-sidecar-server--make-nul-filter ()
  "Return advice for a process filter, to turn each NUL in JSON into ␀.
An older Emacs rejects the whole message otherwise.  Both escapes
have the same length, so the message's header stays true."
  (let ((held ""))
    (lambda (filter process output)
      (let* ((text (concat held output))
             (end (string-match-p (rx (+ "\\") (? "u" (** 0 3 "0")) eos) text)))
        (setq held (if end (substring text end) ""))
        (funcall filter process
                 (replace-regexp-in-string
                  (rx "\\" (or "\\" "u0000"))
                  (lambda (escape) (if (equal escape "\\u0000") "\\u2400" escape))
                  (substring text 0 end) t t))))))

;;;; Starting and stopping

(defun ctx-sidecar-server--enter (state &optional complaint)
  "Change to STATE, and show COMPLAINT if there is one."
  (setq ctx-sidecar-server-state state)
  (run-hooks 'ctx-sidecar-server-state-hook)
  (when complaint
    (message "ctx-sidecar: %s" complaint)))

(defun ctx-sidecar-server--connect (command)
  "Run the server's COMMAND and return the connection to it."
  (let* ((started-at (float-time))
         (process (make-process :name "ctx-sidecar"
                                :command (append command '("serve"))
                                :connection-type 'pipe
                                :coding 'utf-8-emacs-unix
                                :noquery t
                                :stderr (get-buffer-create ctx-sidecar-server--log)))
         (connection
          (apply #'make-instance 'jsonrpc-process-connection
                 :name "ctx-sidecar"
                 :process process
                 :notification-dispatcher #'ctx-sidecar-server--on-notification
                 :on-shutdown (lambda (ended)
                                (when (eq ended ctx-sidecar-server--connection)
                                  (ctx-sidecar-server--recover (- (float-time) started-at))))
                 ;; The events buffer would keep a copy of every part's text.
                 (if (slot-exists-p 'jsonrpc-connection '-events-buffer-config)
                     '(:events-buffer-config (:size 0))
                   '(:events-buffer-scrollback-size 0)))))
    (when (< emacs-major-version 30)
      (add-function :around (process-filter process) (ctx-sidecar-server--make-nul-filter)))
    connection))

(defun ctx-sidecar-server--initialize ()
  "Greet the server that has just started."
  (ctx-sidecar-server-request
   :initialize
   (list :processId (emacs-pid)
         :clientInfo '(:name "Emacs")
         :rootUri nil
         :capabilities (make-hash-table)
         :initializationOptions (ctx-sidecar-options-settings))
   (lambda (result failure)
     (unless failure
       (setq ctx-sidecar-server-setup-kernels
             (append (map-nested-elt result '(:capabilities :experimental :ctxSidecar :setupKernels)) nil))
       (jsonrpc-notify ctx-sidecar-server--connection :initialized (make-hash-table)))
     (ctx-sidecar-server--enter (if failure 'failed 'running) (plist-get failure :message))
     ;; The rest of an init file may have set options in the meantime.
     (ctx-sidecar-server--send-settings))))

(defun ctx-sidecar-server--await-install ()
  "Look for a missing server now and then, so that installing it is enough."
  (setq ctx-sidecar-server--restart-timer
        (run-at-time ctx-sidecar-server--search-every nil
                     (lambda ()
                       (if (not (ctx-sidecar-options-find-server))
                           (ctx-sidecar-server--await-install)
                         (ctx-sidecar-server--enter 'starting "Found the server.")
                         (ctx-sidecar-server--launch))))))

(defun ctx-sidecar-server--launch ()
  "Find the server and run it."
  ;; The current buffer may be remote, or have a project's own environment.
  (with-temp-buffer
    (setq default-directory (expand-file-name "~/" "/"))
    (if-let* ((command (ctx-sidecar-options-find-server)))
        (condition-case failure
            (progn (setq ctx-sidecar-server--connection (ctx-sidecar-server--connect command))
                   (ctx-sidecar-server--initialize))
          (file-error (ctx-sidecar-server--enter 'failed (error-message-string failure))))
      (ctx-sidecar-server--await-install)
      (ctx-sidecar-server--enter 'missing (ctx-sidecar-options-install-advice)))))

(defun ctx-sidecar-server--recover (lifetime)
  "Replace a server that has ended after LIFETIME seconds, or give up."
  (setq ctx-sidecar-server--connection nil)
  (when (> lifetime ctx-sidecar-server--healthy-after)
    (setq ctx-sidecar-server--crashes 0))
  (if-let* ((delay (nth ctx-sidecar-server--crashes ctx-sidecar-server--restart-delays)))
      (progn (cl-incf ctx-sidecar-server--crashes)
             (setq ctx-sidecar-server--restart-timer (run-at-time delay nil #'ctx-sidecar-server--launch))
             (ctx-sidecar-server--enter 'restarting))
    (ctx-sidecar-server--enter 'failed "The server keeps stopping; see M-x ctx-sidecar-log")))

(defun ctx-sidecar-server-stop ()
  "End the server, if there is one."
  (when ctx-sidecar-server--restart-timer
    (cancel-timer ctx-sidecar-server--restart-timer))
  (let ((connection ctx-sidecar-server--connection)
        (inhibit-message t))
    (setq ctx-sidecar-server--connection nil
          ctx-sidecar-server--crashes 0)
    (when connection
      (jsonrpc-shutdown connection)))
  (ctx-sidecar-server--enter 'stopped))

(defun ctx-sidecar-restart ()
  "Start the server afresh."
  (interactive)
  (ctx-sidecar-server-stop)
  (add-hook 'ctx-sidecar-options-hook #'ctx-sidecar-server--send-settings)
  (ctx-sidecar-server--enter 'starting)
  (ctx-sidecar-server--launch))

(defun ctx-sidecar-log ()
  "Show what the server has written to its standard error."
  (interactive)
  (pop-to-buffer (get-buffer-create ctx-sidecar-server--log)))

(provide 'ctx-sidecar-server)
;;; ctx-sidecar-server.el ends here
