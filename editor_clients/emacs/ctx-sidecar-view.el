;;; ctx-sidecar-view.el --- Draw the panel in its buffer  -*- lexical-binding: t; -*-

;;; Commentary:

;; Fills the panel's buffer from its feed, keeping the reader's folds and
;; place from one drawing to the next.

;;; Code:

(require 'ctx-sidecar-feed)
(require 'ctx-sidecar-place)
(require 'ctx-sidecar-render)
(require 'ctx-sidecar-watch)
(require 'map)

(defconst ctx-sidecar-view--widest 110)

(defvar-local ctx-sidecar-view-feed nil
  "The data behind this panel.")

(defvar-local ctx-sidecar-view--folds nil
  "A table of whether each row is open, by (FILTER . ID).")

(defvar-local ctx-sidecar-view--places nil
  "Where the reader was when the buffer last held a panel.")

(defvar-local ctx-sidecar-view--drawn nil
  "What the panel in the buffer was drawn from, or nil if it holds a message.")

(defun ctx-sidecar-view-property (name)
  "Return the current line's property NAME."
  (get-text-property (line-beginning-position) name))

(defun ctx-sidecar-view--fold-key (row)
  "Return the key of ROW in `ctx-sidecar-view--folds'."
  (cons (plist-get (ctx-sidecar-feed-answered ctx-sidecar-view-feed) :filter) (plist-get row :id)))

(defun ctx-sidecar-view--open-p (row)
  "Say whether ROW is unfolded.  It stays as it first was, until it is toggled."
  (let ((key (ctx-sidecar-view--fold-key row)))
    (puthash key
             (gethash key ctx-sidecar-view--folds (and (or (car key) (eq (plist-get row :isOpen) t)) t))
             ctx-sidecar-view--folds)))

(defun ctx-sidecar-view-toggle (row)
  "Fold or unfold ROW."
  (puthash (ctx-sidecar-view--fold-key row) (not (ctx-sidecar-view--open-p row)) ctx-sidecar-view--folds)
  (setq ctx-sidecar-view--drawn t)
  (ctx-sidecar-view-draw))

(defun ctx-sidecar-view--fill (other width)
  "Replace the buffer's text, with the offer of OTHER, in WIDTH columns."
  (let ((inhibit-read-only t)
        ;; With a thousand rows open, collecting takes five times as long as drawing.
        (gc-cons-threshold (max gc-cons-threshold (* 32 1024 1024)))
        (feed ctx-sidecar-view-feed))
    (when ctx-sidecar-view--drawn
      (setq ctx-sidecar-view--places (ctx-sidecar-place-note)))
    (erase-buffer)
    (if (not (ctx-sidecar-feed-panel feed))
        (save-excursion (insert (ctx-sidecar-feed-message feed)))
      (save-excursion (ctx-sidecar-render-panel feed other width #'ctx-sidecar-view--open-p))
      (ctx-sidecar-place-go ctx-sidecar-view--places))
    (set-buffer-modified-p nil)))

(defun ctx-sidecar-view-draw ()
  "Bring the current buffer up to date, if it is in a window."
  (when-let* ((feed ctx-sidecar-view-feed)
              (window (get-buffer-window nil t)))
    (let* ((width (min ctx-sidecar-view--widest (1- (window-body-width window))))
           (item (ctx-sidecar-watch-current))
           (other (and item (ctx-sidecar-feed-apart-p feed item)
                       (plist-get (ctx-sidecar-subscription-display item) :text)))
           (panel (ctx-sidecar-feed-panel feed))
           (inputs (and panel (list panel (ctx-sidecar-feed-answered feed) (ctx-sidecar-feed-doubt feed) other width))))
      (cond ((not (eql (ctx-sidecar-chart-most-bars width) (ctx-sidecar-feed-get feed :chartWidth)))
             ;; This draws again.
             (ctx-sidecar-feed-set feed :chartWidth (ctx-sidecar-chart-most-bars width)))
            ((not (and inputs (equal inputs ctx-sidecar-view--drawn)))
             (ctx-sidecar-view--fill other width)
             (setq ctx-sidecar-view--drawn inputs)))
      (force-mode-line-update))))

(defun ctx-sidecar-view-banner ()
  "Return the header line, which stays in sight however far the reader scrolls."
  (let* ((feed ctx-sidecar-view-feed)
         (column (car (append (plist-get (ctx-sidecar-feed-panel feed) :columns) nil)))
         (alert (cond ((ctx-sidecar-feed-recounting-p feed) "Recounting… ")
                      ((and column (ctx-sidecar-feed-chosen-p (ctx-sidecar-feed-answered feed)))
                       (concat (plist-get column :title) " "))
                      (t "")))
         (room (- (window-body-width) (string-width alert)))
         (text (ctx-sidecar-layout-cut (or (plist-get (ctx-sidecar-subscription-display feed) :text) "") room))
         (hint "  ? keys"))
    (concat (propertize alert 'face 'bold)
            (string-replace "%" "%%" text)
            (and (<= (+ (string-width text) (length hint)) room)
                 (ctx-sidecar-layout-right hint (- room (string-width text)))))))

(defun ctx-sidecar-view-start ()
  "Give the current buffer a feed, which ends with the buffer or its mode."
  (let ((feed (ctx-sidecar-feed-make :buffer (current-buffer) :on-change #'ctx-sidecar-view-draw)))
    (setq ctx-sidecar-view-feed feed
          ctx-sidecar-view--folds (make-hash-table :test #'equal))
    (dolist (hook '(kill-buffer-hook change-major-mode-hook))
      (add-hook hook (lambda () (ctx-sidecar-feed-close feed)) nil t))))

(defun ctx-sidecar-view-state ()
  "Return what `ctx-sidecar-view-restore' needs, in a form that can be printed."
  (let ((places (if ctx-sidecar-view--drawn (ctx-sidecar-place-note) ctx-sidecar-view--places)))
    (list :session (ctx-sidecar-feed-session ctx-sidecar-view-feed)
          :query (ctx-sidecar-feed-query ctx-sidecar-view-feed)
          :folds (map-into ctx-sidecar-view--folds 'list)
          :place (cdr (or (cadr places) (car places))))))

(defun ctx-sidecar-view-restore (state)
  "Let a panel that has just been started return to STATE."
  (cl-destructuring-bind (&key session query folds place &allow-other-keys) state
    (setq ctx-sidecar-view--folds (map-into folds '(hash-table :test equal))
          ctx-sidecar-view--places (and place (list (cons nil place))))
    (setf (ctx-sidecar-feed-query ctx-sidecar-view-feed) (copy-sequence query))
    (ctx-sidecar-subscription-follow ctx-sidecar-view-feed session)))

(provide 'ctx-sidecar-view)
;;; ctx-sidecar-view.el ends here
