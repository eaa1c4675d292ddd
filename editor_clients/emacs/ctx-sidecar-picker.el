;;; ctx-sidecar-picker.el --- Choose the session to show  -*- lexical-binding: t; -*-

;;; Commentary:

;; Follow the project, follow one kernel in it, or pin a session.

;;; Code:

(require 'ctx-sidecar-watch)
(require 'seq)

(defun ctx-sidecar-picker-read (prompt choices)
  "Ask with PROMPT for one of CHOICES, and return its value.
CHOICES is an alist of labels and values, offered in its own order."
  (let ((table (lambda (input predicate action)
                 (if (eq action 'metadata)
                     '(metadata (display-sort-function . identity) (cycle-sort-function . identity))
                   (complete-with-action action choices input predicate))))
        (completion-ignore-case t)
        (completions-format 'one-column))
    (minibuffer-with-setup-hook
        ;; Emacs's own completion lists nothing until it is asked to.
        (lambda ()
          (when (and (eq completing-read-function #'completing-read-default)
                     (not (or (bound-and-true-p icomplete-mode) (bound-and-true-p vertico-mode))))
            (minibuffer-completion-help)))
      (cdr (assoc (completing-read (format-prompt prompt (caar choices)) table nil t nil nil (caar choices))
                  choices)))))

(defun ctx-sidecar-picker--age (stamp)
  "Return how long ago the ISO 8601 time STAMP was."
  (let ((minutes (max 0 (floor (float-time (time-since (date-to-time stamp))) 60))))
    (cond ((< minutes 60) (format "%d min ago" minutes))
          ((< minutes (* 48 60)) (format "%d h ago" (/ minutes 60)))
          (t (format "%d days ago" (/ minutes 1440))))))

(defun ctx-sidecar-picker--pin (session)
  "Return the label and the reference with which to pin SESSION."
  (cl-destructuring-bind (&key kernel id path parentId title figure updatedAt &allow-other-keys) session
    (let* ((head (format "Pin %s%s: " kernel (if parentId " subagent" "")))
           (tail (format " · %s · %s" figure (ctx-sidecar-picker--age updatedAt)))
           (room (max 24 (- (frame-width) (string-width (concat head tail)) 2))))
      (cons (replace-regexp-in-string
             "[[:cntrl:]]" " " (concat head (truncate-string-to-width (or title id) room nil nil "…") tail))
            (list :kernel kernel :id id :path path)))))

(defun ctx-sidecar-picker--pins (sessions)
  "Return the choices that pin SESSIONS.  Those that read alike get their id."
  (let ((pins (seq-map #'ctx-sidecar-picker--pin sessions)))
    (mapcar (lambda (pin)
              (if (eq pin (assoc (car pin) pins))
                  pin
                (cons (format "%s · %s" (car pin) (plist-get (cdr pin) :id)) (cdr pin))))
            pins)))

(defun ctx-sidecar-picker--read-session (folder cursor)
  "Ask for a session of FOLDER, from the page at CURSOR."
  (let* ((page (ctx-sidecar-server-ask :context/sessions `(:cwd ,folder ,@(and cursor (list :cursor cursor)))))
         (sessions (plist-get page :sessions))
         (kernels (seq-uniq (seq-map (lambda (session) (plist-get session :kernel)) sessions)))
         (choices `(("Follow this folder" :cwd ,folder)
                    ,@(mapcar (lambda (kernel)
                                (list (format "Follow %s in this folder" kernel) :kernel kernel :cwd folder))
                              kernels)
                    ,@(ctx-sidecar-picker--pins sessions)
                    ,@(and (plist-get page :cursor) '(("Older sessions…"))))))
    (or (ctx-sidecar-picker-read "Agent session" choices)
        (ctx-sidecar-picker--read-session folder (plist-get page :cursor)))))

;;;###autoload
(defun ctx-sidecar-pick-session ()
  "Choose whether to follow this project, one kernel in it, or one session."
  (interactive)
  (let ((watch (ctx-sidecar-watch-require)))
    (ctx-sidecar-watch-choose watch (ctx-sidecar-picker--read-session (ctx-sidecar-watch-folder watch) nil))))

(provide 'ctx-sidecar-picker)
;;; ctx-sidecar-picker.el ends here
