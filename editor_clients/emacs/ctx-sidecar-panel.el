;;; ctx-sidecar-panel.el --- What fills the context  -*- lexical-binding: t; -*-

;;; Commentary:

;; The panel's mode and its commands.  It stays on its session, and current
;; while a window shows it.  desktop.el saves it with the reader's place.

;;; Code:

(require 'ctx-sidecar-capture)
(require 'ctx-sidecar-overview)
(require 'ctx-sidecar-picker)
(require 'ctx-sidecar-requests)
(require 'ctx-sidecar-view)
(eval-when-compile (require 'subr-x))

(defvar desktop-buffer-mode-handlers)
(defvar desktop-save-buffer)

(defconst ctx-sidecar-panel--name "*ctx-sidecar*")

;;;; Commands

(defun ctx-sidecar-panel-toggle ()
  "Fold or unfold the row at point."
  (interactive nil ctx-sidecar-panel-mode)
  (when (ctx-sidecar-view-property 'ctx-sidecar-fold)
    (ctx-sidecar-view-toggle (ctx-sidecar-view-property 'ctx-sidecar-row))))

(defun ctx-sidecar-panel--show-part (title part)
  "Show the text of PART, read-only, under TITLE.
No file is visited and no mode is guessed, so its local variables stay text."
  (let ((result (ctx-sidecar-server-ask
                 :context/partText `(:session ,(ctx-sidecar-feed-session ctx-sidecar-view-feed) ,@part)))
        (directory default-directory))
    (pop-to-buffer-same-window "*ctx-sidecar part*")
    (special-mode)
    (buffer-disable-undo)
    (setq default-directory directory
          header-line-format (string-replace "%" "%%" title))
    (with-silent-modifications
      (erase-buffer)
      (save-excursion (insert (plist-get result :text))))))

(defun ctx-sidecar-panel--show-more (row)
  "Show one more page of the parts that ROW sums."
  ;; That row moves to the end of the new page, and the reader stays at its start.
  (forward-line -1)
  (ctx-sidecar-feed-set ctx-sidecar-view-feed :more
                        (vconcat (ctx-sidecar-feed-get ctx-sidecar-view-feed :more) (list (plist-get row :id)))))

(defun ctx-sidecar-panel-activate (&optional event)
  "Open the fold, text, request or action at point, or at a click's EVENT."
  (interactive (list last-nonmenu-event) ctx-sidecar-panel-mode)
  (when (mouse-event-p event)
    (mouse-set-point event))
  (let ((bar (get-text-property (point) 'ctx-sidecar-bar))
        (row (ctx-sidecar-view-property 'ctx-sidecar-row))
        (part (ctx-sidecar-view-property 'ctx-sidecar-part))
        (kernel (ctx-sidecar-view-property 'ctx-sidecar-setup)))
    (cond (bar (ctx-sidecar-requests-open-bar bar (and (mouse-event-p event) event)))
          ((ctx-sidecar-view-property 'ctx-sidecar-fold) (ctx-sidecar-view-toggle row))
          ((eq (plist-get row :hasMore) t) (ctx-sidecar-panel--show-more row))
          (part (ctx-sidecar-panel--show-part (car part) (cdr part)))
          (kernel (ctx-sidecar-setup kernel))
          ((ctx-sidecar-view-property 'ctx-sidecar-join)
           (ctx-sidecar-feed-join ctx-sidecar-view-feed (ctx-sidecar-watch-require))))))

(defun ctx-sidecar-panel-visit-file ()
  "Visit the file that the part at point came from, in another window."
  (interactive nil ctx-sidecar-panel-mode)
  (let ((path (or (plist-get (ctx-sidecar-view-property 'ctx-sidecar-row) :path)
                  (user-error "This line came from no file"))))
    ;; A name in a transcript must not make Emacs connect to another machine.
    (unless (and (not (file-remote-p path)) (file-readable-p path))
      (user-error "%s cannot be read; RET shows what was sent" path))
    (find-file-other-window path)))

(defun ctx-sidecar-panel-details ()
  "Show all that is known of the row at point, or elsewhere the session's ids."
  (interactive nil ctx-sidecar-panel-mode)
  (message "%s" (if-let* ((row (ctx-sidecar-view-property 'ctx-sidecar-row)))
                    (ctx-sidecar-tree-details row)
                  (mapconcat (lambda (fact) (format "%s: %s" (plist-get fact :label) (plist-get fact :value)))
                             (plist-get (ctx-sidecar-feed-panel ctx-sidecar-view-feed) :facts)
                             "\n"))))

(defun ctx-sidecar-panel-switch-grouping ()
  "Switch between grouping by category, by kind and by source."
  (interactive nil ctx-sidecar-panel-mode)
  (let ((by (ctx-sidecar-feed-get ctx-sidecar-view-feed :by)))
    (ctx-sidecar-feed-set ctx-sidecar-view-feed :by
                          (pcase by ("category" "kind") ("kind" "group") (_ "category")))))

(defun ctx-sidecar-panel-filter (text)
  "Show only the parts that hold TEXT, or all of them if it is blank."
  (interactive "sFind in the context (empty for all): " ctx-sidecar-panel-mode)
  (ctx-sidecar-feed-set ctx-sidecar-view-feed :filter (unless (string-blank-p text) text)))

(defun ctx-sidecar-panel-keys ()
  "List the panel's keys in the echo area."
  (interactive nil ctx-sidecar-panel-mode)
  (message "%s" (concat "RET open  TAB fold  o visit file  i details  k grouping  f filter\n"
                        "r request  [ ] step  s session  O overview  g refresh  q quit")))

;;;; The mode

(defvar ctx-sidecar-panel-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'ctx-sidecar-panel-activate)
    (define-key map [mouse-2] #'ctx-sidecar-panel-activate)
    (define-key map [follow-link] 'mouse-face)
    (define-key map (kbd "TAB") #'ctx-sidecar-panel-toggle)
    (define-key map "n" #'next-line)
    (define-key map "p" #'previous-line)
    (define-key map "o" #'ctx-sidecar-panel-visit-file)
    (define-key map "i" #'ctx-sidecar-panel-details)
    (define-key map "k" #'ctx-sidecar-panel-switch-grouping)
    (define-key map "f" #'ctx-sidecar-panel-filter)
    (define-key map "r" #'ctx-sidecar-panel-pick-request)
    (define-key map "[" #'ctx-sidecar-panel-earlier-request)
    (define-key map "]" #'ctx-sidecar-panel-later-request)
    (define-key map "s" #'ctx-sidecar-pick-session)
    (define-key map "O" #'ctx-sidecar-overview)
    (define-key map "?" #'ctx-sidecar-panel-keys)
    map)
  "Keymap of `ctx-sidecar-panel-mode'.")

(defun ctx-sidecar-panel--on-item (function)
  "Return a hook to call FUNCTION with a watch, in that watch's panel."
  (lambda (watch)
    (when-let* ((buffer (get-buffer ctx-sidecar-panel--name)))
      (with-current-buffer buffer
        (when (and ctx-sidecar-view-feed (eq watch (ctx-sidecar-watch-current)))
          (funcall function watch))))))

(defun ctx-sidecar-panel--on-window (window)
  "Catch up, now that the panel is in WINDOW or that has another size."
  (with-current-buffer (window-buffer window)
    (when ctx-sidecar-view-feed
      (ctx-sidecar-view-draw)
      (ctx-sidecar-feed-catch-up ctx-sidecar-view-feed))))

(defun ctx-sidecar-panel--caption (&rest _)
  "Return the words for the chart's bar at point, for ElDoc."
  (plist-get (get-text-property (point) 'ctx-sidecar-bar) :text))

(define-derived-mode ctx-sidecar-panel-mode special-mode "Context"
  "Major mode for the breakdown of a coding agent's context."
  :interactive nil
  (buffer-disable-undo)
  (ctx-sidecar-view-start)
  (setq word-wrap t
        header-line-format '(:eval (ctx-sidecar-view-banner)))
  (setq-local truncate-partial-width-windows nil
              nobreak-char-display nil
              revert-buffer-function (lambda (&rest _) (ctx-sidecar-subscription-renew-all))
              desktop-save-buffer (lambda (_) (cons default-directory (ctx-sidecar-view-state))))
  (add-hook 'eldoc-documentation-functions #'ctx-sidecar-panel--caption nil t)
  (eldoc-mode)
  (add-hook 'window-size-change-functions #'ctx-sidecar-panel--on-window nil t))

(add-hook 'ctx-sidecar-watch-functions (ctx-sidecar-panel--on-item (lambda (_) (ctx-sidecar-view-draw))))
(add-hook 'ctx-sidecar-watch-choice-functions
          (ctx-sidecar-panel--on-item (lambda (watch) (ctx-sidecar-feed-join ctx-sidecar-view-feed watch))))

(defun ctx-sidecar-panel--restore (_file _name saved)
  "Return the panel's buffer as it was when desktop.el SAVED it."
  (with-current-buffer (get-buffer-create ctx-sidecar-panel--name)
    (setq default-directory (car saved))
    (ctx-sidecar-panel-mode)
    (ctx-sidecar-watch-start)
    (ctx-sidecar-view-restore (cdr saved))
    (current-buffer)))

(with-eval-after-load 'desktop
  (add-to-list 'desktop-buffer-mode-handlers '(ctx-sidecar-panel-mode . ctx-sidecar-panel--restore)))

;;;###autoload
(defun ctx-sidecar-panel ()
  "Show what fills the context of this project's agent.
A panel of this project that is already in sight stays on its session."
  (interactive)
  (let* ((watch (ctx-sidecar-watch-require))
         (directory (file-name-as-directory (ctx-sidecar-watch-folder watch)))
         (in-sight (get-buffer-window ctx-sidecar-panel--name t)))
    (pop-to-buffer ctx-sidecar-panel--name)
    (cond ((not (and ctx-sidecar-view-feed (equal directory default-directory)))
           (setq default-directory directory)
           (ctx-sidecar-panel-mode)
           (ctx-sidecar-feed-join ctx-sidecar-view-feed watch))
          ((and (not in-sight) (ctx-sidecar-feed-apart-p ctx-sidecar-view-feed watch))
           (ctx-sidecar-feed-join ctx-sidecar-view-feed watch)))))

(provide 'ctx-sidecar-panel)
;;; ctx-sidecar-panel.el ends here
