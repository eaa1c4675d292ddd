;;; ctx-sidecar.el --- How full a coding agent's context is  -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: tools

;;; Commentary:

;; `ctx-sidecar-mode' shows in the mode line how full the context of the
;; project's coding agent is, and `ctx-sidecar-panel' shows what fills it.
;; The ctx-sidecar server does the counting and the wording.

;;; Code:

(require 'ctx-sidecar-server)
(require 'ctx-sidecar-watch)
(eval-when-compile (require 'subr-x))

(autoload 'ctx-sidecar-panel "ctx-sidecar-panel" nil t)
(autoload 'ctx-sidecar-pick-session "ctx-sidecar-picker" nil t)
(autoload 'ctx-sidecar-overview "ctx-sidecar-overview" nil t)
(autoload 'ctx-sidecar-setup "ctx-sidecar-capture" nil t)
(autoload 'ctx-sidecar-panel-mode "ctx-sidecar-panel") ; for desktop.el

;; Coloured text alone is hard to read on many mode lines.
(defface ctx-sidecar-warning '((t :foreground "black" :background "#e8b84a"))
  "Face of the mode line item when the context is filling up."
  :group 'ctx-sidecar)

(defface ctx-sidecar-critical '((t :foreground "white" :background "#c4302b" :weight bold))
  "Face of the mode line item when the context is nearly full."
  :group 'ctx-sidecar)

(defun ctx-sidecar--on-click (command)
  "Return a mouse command to run COMMAND in the clicked window."
  (lambda (event)
    (interactive "e")
    (select-window (posn-window (event-start event)))
    (call-interactively command)))

(defvar ctx-sidecar--item-map
  (let ((map (make-sparse-keymap)))
    (define-key map [mode-line mouse-1] (ctx-sidecar--on-click #'ctx-sidecar-panel))
    (define-key map [mode-line mouse-3] (ctx-sidecar--on-click #'ctx-sidecar-pick-session))
    map)
  "Keymap of the mode line item.")

(defconst ctx-sidecar--item '(ctx-sidecar-mode (:eval (ctx-sidecar-mode-line)))
  "The entry for `mode-line-misc-info'.")

(defun ctx-sidecar-mode-line ()
  "Return the mode line item for the current buffer, or nil.
It never waits for the server."
  (when-let* ((watch (ctx-sidecar-watch-current))
              (display (ctx-sidecar-subscription-display watch))
              (text (plist-get display :text)))
    (concat (propertize (string-replace "%" "%%" text)
                        'face (pcase (plist-get display :level)
                                ("warning" 'ctx-sidecar-warning)
                                ("critical" 'ctx-sidecar-critical))
                        'help-echo (propertize (plist-get display :tooltip)
                                               'help-echo-inhibit-substitution t)
                        'mouse-face 'mode-line-highlight
                        'local-map ctx-sidecar--item-map)
            " ")))

;;;###autoload
(define-minor-mode ctx-sidecar-mode
  "Show in the mode line how full the context of the project's agent is."
  :global t
  :group 'ctx-sidecar
  (cond (ctx-sidecar-mode
         (add-to-list 'mode-line-misc-info ctx-sidecar--item)
         (ctx-sidecar-watch-start))
        (t
         (setq mode-line-misc-info (remove ctx-sidecar--item mode-line-misc-info))
         (ctx-sidecar-watch-stop))))

;;;###autoload
(defun ctx-sidecar-status ()
  "Explain the mode line item in the echo area."
  (interactive)
  (let ((watch (ctx-sidecar-watch-require)))
    (message "%s" (plist-get (ctx-sidecar-subscription-display watch) :tooltip))))

(provide 'ctx-sidecar)
;;; ctx-sidecar.el ends here
