;;; ctx-sidecar-threshold.el --- The notice of a crossed threshold  -*- lexical-binding: t; -*-

;;; Commentary:

;; With `ctx-sidecar-notify', one message for each session and level.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-options)
(eval-when-compile (require 'subr-x))

(defconst ctx-sidecar-threshold--levels '("ok" "warning" "critical"))

(defvar ctx-sidecar-threshold--seen (make-hash-table :test #'equal)
  "For each session, the rank of its level and then those that were told.")

(defun ctx-sidecar-threshold-observe (usage)
  "Give the notice if USAGE has risen to a level.
The level at which a session is first seen was not crossed."
  (when-let* ((identity (plist-get usage :identity)))
    (let* ((key (cons (plist-get identity :kernel) (plist-get identity :sessionId)))
           (display (plist-get usage :display))
           (level (plist-get display :level))
           (rank (or (cl-position level ctx-sidecar-threshold--levels :test #'equal) 0))
           (seen (gethash key ctx-sidecar-threshold--seen (list rank)))
           (told (cdr seen)))
      (when (and ctx-sidecar-notify (> rank (car seen)) (not (memq rank told)))
        (push rank told)
        (message "ctx-sidecar: %s: %s" level (plist-get display :text)))
      (puthash key (cons rank told) ctx-sidecar-threshold--seen))))

(provide 'ctx-sidecar-threshold)
;;; ctx-sidecar-threshold.el ends here
