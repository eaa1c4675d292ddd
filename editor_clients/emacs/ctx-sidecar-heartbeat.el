;;; ctx-sidecar-heartbeat.el --- Notice a server that hangs  -*- lexical-binding: t; -*-

;;; Commentary:

;; A server that is alive but does not answer pushes nothing, so its last
;; figure may be old.

;;; Code:

(require 'ctx-sidecar-server)

(defconst ctx-sidecar-heartbeat--interval 2
  "Seconds from an answer to the next ping.")

(defconst ctx-sidecar-heartbeat--patience 1.5
  "Seconds to wait for an answer.")

(defconst ctx-sidecar-heartbeat--grace 0.5
  "Seconds more, to read an answer that came while Emacs itself was busy.")

(defvar ctx-sidecar-heartbeat-hook nil
  "Hook run when `ctx-sidecar-server-silent' has changed.")

(defvar ctx-sidecar-heartbeat--timer nil)

(defun ctx-sidecar-heartbeat--cancel ()
  "Give up the step that was to come next."
  (when ctx-sidecar-heartbeat--timer
    (cancel-timer ctx-sidecar-heartbeat--timer)))

(defun ctx-sidecar-heartbeat--after (seconds function &rest arguments)
  "Let the next step be to wait SECONDS and call FUNCTION with ARGUMENTS."
  (ctx-sidecar-heartbeat--cancel)
  (setq ctx-sidecar-heartbeat--timer (apply #'run-at-time seconds nil function arguments)))

(defun ctx-sidecar-heartbeat--set (silent)
  "Note whether the server is SILENT."
  (unless (eq silent ctx-sidecar-server-silent)
    (setq ctx-sidecar-server-silent silent)
    (run-hooks 'ctx-sidecar-heartbeat-hook)))

(defun ctx-sidecar-heartbeat--ping ()
  "Ask for a sign of life.  An older server's refusal is one too."
  (ctx-sidecar-heartbeat--after ctx-sidecar-heartbeat--patience
                                #'ctx-sidecar-heartbeat--after ctx-sidecar-heartbeat--grace
                                #'ctx-sidecar-heartbeat--set t)
  (ctx-sidecar-server-request
   :context/ping (make-hash-table)
   (lambda (&rest _)
     (ctx-sidecar-heartbeat--after ctx-sidecar-heartbeat--interval #'ctx-sidecar-heartbeat--ping)
     (ctx-sidecar-heartbeat--set nil))))

(defun ctx-sidecar-heartbeat-reset ()
  "Start afresh, now that the server is in another state."
  (ctx-sidecar-heartbeat--cancel)
  (setq ctx-sidecar-server-silent nil)
  (when (eq ctx-sidecar-server-state 'running)
    (ctx-sidecar-heartbeat--ping)))

(provide 'ctx-sidecar-heartbeat)
;;; ctx-sidecar-heartbeat.el ends here
