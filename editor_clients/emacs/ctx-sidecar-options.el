;;; ctx-sidecar-options.el --- What the user can set  -*- lexical-binding: t; -*-

;;; Commentary:

;; The server's command, and the settings that are passed on to it.  A
;; setting left at nil is not sent, so the server's own file decides.

;;; Code:

(defgroup ctx-sidecar nil
  "How full a coding agent's context is."
  :group 'tools
  :prefix "ctx-sidecar-")

(defvar ctx-sidecar-options-hook nil
  "Hook run when a setting was changed through Customize.")

(defun ctx-sidecar-options--set (symbol value)
  "Set the option SYMBOL to VALUE, and let the server know."
  (set-default symbol value)
  (run-hooks 'ctx-sidecar-options-hook))

(defcustom ctx-sidecar-command nil
  "The server's program and arguments, without \"serve\".
If nil, look for it in the variable `exec-path' and in the usual
tool folders."
  :type '(choice (const :tag "Search for it" nil) (repeat string))
  :risky t)

(defcustom ctx-sidecar-warning-percent nil
  "How full the context is when the item turns to a warning.
If nil, the server's settings file decides, and by default it is 75."
  :type '(choice (const :tag "The server's" nil) number)
  :set #'ctx-sidecar-options--set)

(defcustom ctx-sidecar-critical-percent nil
  "How full the context is when the item turns critical.
If nil, the server's settings file decides, and by default it is 90."
  :type '(choice (const :tag "The server's" nil) number)
  :set #'ctx-sidecar-options--set)

(defcustom ctx-sidecar-windows nil
  "Context windows to assume where the agent recorded none.
Each element is (MODEL . TOKENS), where MODEL is a name or a
pattern such as \"qwen*\"."
  :type '(alist :key-type string :value-type integer)
  :set #'ctx-sidecar-options--set)

(defcustom ctx-sidecar-titles t
  "Whether the item and the panel name a session by its title.
A title can be the start of the session's first prompt."
  :type 'boolean
  :set #'ctx-sidecar-options--set)

(defcustom ctx-sidecar-notify nil
  "Whether crossing a threshold gives a message, once for each session and level."
  :type 'boolean)

(defun ctx-sidecar-options-with-title ()
  "Return `ctx-sidecar-titles' as a JSON boolean."
  (if ctx-sidecar-titles t :json-false))

(defun ctx-sidecar-options-settings ()
  "Return the settings that the user has set, as a JSON object."
  (let ((settings (make-hash-table :test #'equal))
        (windows (make-hash-table :test #'equal)))
    (when ctx-sidecar-warning-percent
      (puthash "warningPercent" ctx-sidecar-warning-percent settings))
    (when ctx-sidecar-critical-percent
      (puthash "criticalPercent" ctx-sidecar-critical-percent settings))
    (when ctx-sidecar-windows
      (pcase-dolist (`(,model . ,tokens) (reverse ctx-sidecar-windows))
        (puthash model tokens windows))
      (puthash "windows" windows settings))
    settings))

(defun ctx-sidecar-options--tool-folders ()
  "Return the folders that an Emacs started from a desktop may not search."
  (append (delq nil (mapcar #'getenv '("UV_TOOL_BIN_DIR" "PIPX_BIN_DIR" "XDG_BIN_HOME")))
          (list (expand-file-name "~/.local/bin") "/opt/homebrew/bin" "/usr/local/bin")))

(defun ctx-sidecar-options-find-server ()
  "Return the server's command without \"serve\", or nil if it is missing."
  (let* ((default-directory (expand-file-name "~/" "/"))
         (command (or (default-value 'ctx-sidecar-command) '("ctx-sidecar")))
         (exec-path (append (default-value 'exec-path) (ctx-sidecar-options--tool-folders)))
         (program (executable-find (car command))))
    (and program (cons program (cdr command)))))

(defun ctx-sidecar-options-install-advice ()
  "Return what to tell a user whose server is missing."
  (format "%s not found; run \"pipx install .\" in the checkout"
          (or (car ctx-sidecar-command) "Server")))

(provide 'ctx-sidecar-options)
;;; ctx-sidecar-options.el ends here
