;;; ctx-sidecar-panel.el --- What fills the context  -*- lexical-binding: t; -*-

;;; Commentary:

;; The panel's buffer and its commands.  It stays current while a window
;; shows it, and keeps the reader's folds and place.

;;; Code:

(require 'ctx-sidecar-feed)
(require 'ctx-sidecar-picker)
(require 'ctx-sidecar-render)
(require 'text-property-search)
(eval-when-compile (require 'subr-x))

(defconst ctx-sidecar-panel--name "*ctx-sidecar*")

(defvar-local ctx-sidecar-panel--feed nil)

(defvar-local ctx-sidecar-panel--toggled nil
  "The rows that the reader has toggled, each as (FILTER . ID).
Rows start closed, or open under a filter.")

(defvar-local ctx-sidecar-panel--places nil
  "Where the reader was when the buffer last held a panel.
Each element is (WINDOW POINT START), where nil stands for the buffer.")

(defvar-local ctx-sidecar-panel--drawn nil
  "Whether the buffer holds a panel, and not just a message.")

;;;; Drawing

(defun ctx-sidecar-panel--property (name)
  "Return the current line's property NAME."
  (get-text-property (line-beginning-position) name))

(defun ctx-sidecar-panel--place (position)
  "Describe POSITION so that it can be found in the next drawing."
  (save-excursion
    (goto-char position)
    (list (ctx-sidecar-panel--property 'ctx-sidecar-id) (line-number-at-pos) (current-column))))

(defun ctx-sidecar-panel--position (place)
  "Return the position of PLACE: in its row if that is left, else in its line."
  (pcase-let ((`(,id ,line ,column) place))
    (save-excursion
      (goto-char (point-min))
      (if-let* ((match (and id (text-property-search-forward 'ctx-sidecar-id id t))))
          (goto-char (prop-match-beginning match))
        (forward-line (1- line)))
      (move-to-column column)
      (point))))

(defun ctx-sidecar-panel--remember ()
  "Note the reader's place in the buffer and in each of its windows."
  (setq ctx-sidecar-panel--places
        (cons (list nil (ctx-sidecar-panel--place (point)))
              (mapcar (lambda (window)
                        (list window
                              (ctx-sidecar-panel--place (window-point window))
                              (ctx-sidecar-panel--place (window-start window))))
                      (get-buffer-window-list nil nil t)))))

(defun ctx-sidecar-panel--restore ()
  "Return to the places that `ctx-sidecar-panel--remember' noted."
  (pcase-dolist (`(,window ,point ,start) ctx-sidecar-panel--places)
    (cond ((null window)
           (goto-char (ctx-sidecar-panel--position point))
           (dolist (shown (get-buffer-window-list nil nil t))
             (set-window-point shown (point))))
          ((memq window (get-buffer-window-list nil nil t))
           (set-window-start window (ctx-sidecar-panel--position start) t)
           (set-window-point window (ctx-sidecar-panel--position point))))))

(defun ctx-sidecar-panel--fold-key (id)
  "Return the key of the row ID in `ctx-sidecar-panel--toggled'."
  (cons (ctx-sidecar-feed-get ctx-sidecar-panel--feed :filter) id))

(defun ctx-sidecar-panel--open-p (id)
  "Say whether the row ID is unfolded."
  (let ((key (ctx-sidecar-panel--fold-key id)))
    (xor (car key) (member key ctx-sidecar-panel--toggled))))

(defun ctx-sidecar-panel--draw ()
  "Fill the current buffer from its feed."
  (let ((inhibit-read-only t)
        ;; With a thousand rows open, collecting takes five times as long as drawing.
        (gc-cons-threshold (max gc-cons-threshold (* 32 1024 1024)))
        (feed ctx-sidecar-panel--feed)
        (window (get-buffer-window nil t)))
    (when ctx-sidecar-panel--drawn
      (ctx-sidecar-panel--remember))
    (erase-buffer)
    (setq ctx-sidecar-panel--drawn (ctx-sidecar-feed-panel feed))
    (if (not ctx-sidecar-panel--drawn)
        (insert (ctx-sidecar-feed-message feed))
      (save-excursion
        (ctx-sidecar-render-panel (ctx-sidecar-feed-panel feed)
                                  (ctx-sidecar-feed-query feed)
                                  (min 110 (1- (window-body-width window)))
                                  #'ctx-sidecar-panel--open-p))
      (ctx-sidecar-panel--restore))
    (set-buffer-modified-p nil)))

(defun ctx-sidecar-panel--on-usage (watch)
  "Refresh the panel if it belongs to WATCH."
  (when-let* ((buffer (get-buffer ctx-sidecar-panel--name)))
    (with-current-buffer buffer
      (when (and ctx-sidecar-panel--feed (eq watch (ctx-sidecar-watch-current)))
        (if (get-buffer-window buffer t)
            (ctx-sidecar-feed-update ctx-sidecar-panel--feed watch)
          (ctx-sidecar-feed-suspend ctx-sidecar-panel--feed))))))

(defun ctx-sidecar-panel--on-window (window)
  "Catch up, now that the panel is in WINDOW or that has another size."
  (with-current-buffer (window-buffer window)
    (when ctx-sidecar-panel--feed
      (ctx-sidecar-panel--draw)
      (when-let* ((watch (ctx-sidecar-watch-current)))
        (ctx-sidecar-feed-update ctx-sidecar-panel--feed watch)))))

;;;; Commands

(defun ctx-sidecar-panel-toggle ()
  "Fold or unfold the row at point."
  (interactive nil ctx-sidecar-panel-mode)
  (when (ctx-sidecar-panel--property 'ctx-sidecar-fold)
    (let ((key (ctx-sidecar-panel--fold-key (ctx-sidecar-panel--property 'ctx-sidecar-id))))
      (setq ctx-sidecar-panel--toggled
            (cl-set-exclusive-or (list key) ctx-sidecar-panel--toggled :test #'equal)))
    (ctx-sidecar-panel--draw)))

(defun ctx-sidecar-panel--show-part (title part)
  "Show the text of PART, read-only, under TITLE.
No file is visited and no mode is guessed, so its local variables stay text."
  (let ((result (ctx-sidecar-server-ask
                 :context/partText `(:session ,(ctx-sidecar-feed-session ctx-sidecar-panel--feed) ,@part)))
        (directory default-directory))
    (pop-to-buffer-same-window "*ctx-sidecar part*")
    (special-mode)
    (buffer-disable-undo)
    (setq default-directory directory
          header-line-format (string-replace "%" "%%" title))
    (with-silent-modifications
      (erase-buffer)
      (save-excursion (insert (plist-get result :text))))))

(defun ctx-sidecar-panel--offer-setup (kernel)
  "Set up capture for KERNEL, once the user has seen what it would change."
  (let ((changes (plist-get (ctx-sidecar-server-ask :context/setup (list :kernel kernel :dryRun t)) :changes)))
    (when (seq-empty-p changes)
      (user-error "Capture is already set up for %s" kernel))
    (unless (y-or-n-p (format "%s\nSet up capture for %s with these changes? "
                              (mapconcat (lambda (change)
                                           (format "%s: %s" (plist-get change :path) (plist-get change :summary)))
                                         changes "\n")
                              kernel))
      (user-error "Nothing was changed"))
    (ctx-sidecar-server-ask :context/setup (list :kernel kernel))
    (message "Capture is set up.  Restart %s to use it." kernel)))

(defun ctx-sidecar-panel-activate (&optional event)
  "Open the fold, the part's text or the action at point, or at a click's EVENT."
  (interactive (list last-nonmenu-event) ctx-sidecar-panel-mode)
  (when (mouse-event-p event)
    (mouse-set-point event))
  (let ((part (ctx-sidecar-panel--property 'ctx-sidecar-part))
        (kernel (ctx-sidecar-panel--property 'ctx-sidecar-setup)))
    (cond ((ctx-sidecar-panel--property 'ctx-sidecar-fold) (ctx-sidecar-panel-toggle))
          (part (ctx-sidecar-panel--show-part (car part) (cdr part)))
          (kernel (ctx-sidecar-panel--offer-setup kernel)))))

(defun ctx-sidecar-panel-switch-grouping ()
  "Switch between grouping by category, by kind and by source."
  (interactive nil ctx-sidecar-panel-mode)
  (let ((by (ctx-sidecar-feed-get ctx-sidecar-panel--feed :by)))
    (ctx-sidecar-feed-set ctx-sidecar-panel--feed :by
                          (pcase by ("category" "kind") ("kind" "group") (_ "category")))))

(defun ctx-sidecar-panel-filter (text)
  "Show only the parts that hold TEXT, or all of them if it is empty."
  (interactive "sFind in the context (empty for all): " ctx-sidecar-panel-mode)
  (ctx-sidecar-feed-set ctx-sidecar-panel--feed :filter (unless (equal text "") text)))

(defun ctx-sidecar-panel--requests ()
  "Return the requests in the panel's timeline, oldest first."
  (append (plist-get (plist-get (ctx-sidecar-feed-panel ctx-sidecar-panel--feed) :chart) :points) nil))

(defun ctx-sidecar-panel-pick-request ()
  "Choose the request to show."
  (interactive nil ctx-sidecar-panel-mode)
  (let ((choices `(("Latest request (live)")
                   ("First request" . "first")
                   ("Next request (projected)" . "next")
                   ,@(mapcar (lambda (point) (list (plist-get point :text) :id (plist-get point :requestId)))
                             (reverse (ctx-sidecar-panel--requests))))))
    (ctx-sidecar-feed-set ctx-sidecar-panel--feed :request (ctx-sidecar-picker-read "Request" choices))))

(defun ctx-sidecar-panel-later-request (count)
  "Show the request COUNT after this one.  The last one is live again."
  (interactive "p" ctx-sidecar-panel-mode)
  (let* ((feed ctx-sidecar-panel--feed)
         (ids (or (mapcar (lambda (point) (plist-get point :requestId)) (ctx-sidecar-panel--requests))
                  (user-error "No request to go to")))
         (shown (pcase (ctx-sidecar-feed-get feed :request)
                  (`(:id ,id) id)
                  ("first" (car ids))))
         (last (1- (length ids)))
         (position (max 0 (+ count (or (seq-position ids shown) last)))))
    (ctx-sidecar-feed-set feed :request (and (< position last) (list :id (nth position ids))))))

(defun ctx-sidecar-panel-earlier-request (count)
  "Show the request COUNT before this one."
  (interactive "p" ctx-sidecar-panel-mode)
  (ctx-sidecar-panel-later-request (- count)))

(defvar ctx-sidecar-panel-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "RET") #'ctx-sidecar-panel-activate)
    (define-key map [mouse-2] #'ctx-sidecar-panel-activate)
    (define-key map [follow-link] 'mouse-face)
    (define-key map (kbd "TAB") #'ctx-sidecar-panel-toggle)
    (define-key map "n" #'next-line)
    (define-key map "p" #'previous-line)
    (define-key map "k" #'ctx-sidecar-panel-switch-grouping)
    (define-key map "f" #'ctx-sidecar-panel-filter)
    (define-key map "r" #'ctx-sidecar-panel-pick-request)
    (define-key map "[" #'ctx-sidecar-panel-earlier-request)
    (define-key map "]" #'ctx-sidecar-panel-later-request)
    (define-key map "s" #'ctx-sidecar-pick-session)
    map)
  "Keymap of `ctx-sidecar-panel-mode'.")

(define-derived-mode ctx-sidecar-panel-mode special-mode "Context"
  "Major mode for the breakdown of a coding agent's context."
  :interactive nil
  (buffer-disable-undo)
  (setq word-wrap t
        header-line-format "RET open  k grouping  f filter  r request  s session  g refresh  q quit")
  (setq-local truncate-partial-width-windows nil
              nobreak-char-display nil
              revert-buffer-function (lambda (&rest _) (ctx-sidecar-watch-renew (ctx-sidecar-watch-require))))
  (let ((buffer (current-buffer)))
    (setq ctx-sidecar-panel--feed
          (ctx-sidecar-feed-make :on-change (lambda ()
                                              (when (buffer-live-p buffer)
                                                (with-current-buffer buffer
                                                  (ctx-sidecar-panel--draw)))))))
  (add-hook 'window-size-change-functions #'ctx-sidecar-panel--on-window nil t)
  (add-hook 'ctx-sidecar-watch-functions #'ctx-sidecar-panel--on-usage))

;;;###autoload
(defun ctx-sidecar-panel ()
  "Show what fills the context of this project's agent."
  (interactive)
  (let ((directory (file-name-as-directory (ctx-sidecar-watch-folder (ctx-sidecar-watch-require)))))
    (pop-to-buffer ctx-sidecar-panel--name)
    (unless (and ctx-sidecar-panel--feed (equal directory default-directory))
      (setq default-directory directory)
      (ctx-sidecar-panel-mode))
    (ctx-sidecar-feed-update ctx-sidecar-panel--feed (ctx-sidecar-watch-require))))

(provide 'ctx-sidecar-panel)
;;; ctx-sidecar-panel.el ends here
