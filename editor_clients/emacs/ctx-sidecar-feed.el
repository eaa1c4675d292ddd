;;; ctx-sidecar-feed.el --- Keep the panel's data current  -*- lexical-binding: t; -*-

;;; Commentary:

;; A feed keeps a panel in step with its watch.  It sends one request at a
;; time, and drops an answer about another session, branch or model.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-watch)

(defconst ctx-sidecar-feed--pause 0.3
  "Seconds between two requests, since a tool loop changes the usage faster.")

(cl-defstruct (ctx-sidecar-feed (:constructor ctx-sidecar-feed-make) (:copier nil))
  "The data behind one panel."
  (on-change nil :documentation "Called when the panel or the message has changed.")
  watch
  panel
  (message "" :documentation "What to show while there is no panel.")
  (query (list :by "category") :documentation "The :by, :request and :filter to ask for.")
  (subject nil :documentation "Whose context the mode line shows.")
  (errand nil :documentation "Stands for the request under way, and the pause after it.")
  outdated)

(defun ctx-sidecar-feed--subject-of (answer)
  "Return the kernel, session, branch and model that ANSWER is about."
  (mapcar (apply-partially #'plist-get (plist-get answer :identity))
          '(:kernel :sessionId :branchId :model)))

(defun ctx-sidecar-feed--show (feed panel message)
  "Let FEED show PANEL, or MESSAGE if that is nil."
  (setf (ctx-sidecar-feed-panel feed) panel
        (ctx-sidecar-feed-message feed) message)
  (funcall (ctx-sidecar-feed-on-change feed)))

(defun ctx-sidecar-feed-update (feed watch)
  "Let FEED catch up with WATCH."
  (let* ((usage (ctx-sidecar-watch-usage watch))
         (subject (and usage (ctx-sidecar-feed--subject-of usage))))
    (setf (ctx-sidecar-feed-watch feed) watch)
    (unless (and subject (equal subject (ctx-sidecar-feed-subject feed)))
      (setf (ctx-sidecar-feed-subject feed) subject
            (ctx-sidecar-feed-errand feed) nil)
      (cl-remf (ctx-sidecar-feed-query feed) :request)
      (ctx-sidecar-feed--show
       feed nil (if subject "Counting…" (plist-get (ctx-sidecar-watch-display watch) :tooltip))))
    (ctx-sidecar-feed--fetch feed)))

(defun ctx-sidecar-feed-suspend (feed)
  "Empty FEED until its next update, since nobody is looking."
  (setf (ctx-sidecar-feed-errand feed) nil)
  (ctx-sidecar-feed--show feed nil "Counting…"))

(defun ctx-sidecar-feed-get (feed key)
  "Return the value of KEY in the query of FEED."
  (plist-get (ctx-sidecar-feed-query feed) key))

(defun ctx-sidecar-feed-set (feed key value)
  "In the query of FEED, give KEY the VALUE, or none if that is nil."
  (if value
      (setf (cl-getf (ctx-sidecar-feed-query feed) key) value)
    (cl-remf (ctx-sidecar-feed-query feed) key))
  (setf (ctx-sidecar-feed-errand feed) nil)
  (ctx-sidecar-feed--fetch feed))

(defun ctx-sidecar-feed-session (feed)
  "Return the session on display in FEED, even if its folder has moved on."
  (pcase-let ((`(,kernel ,id . ,_) (ctx-sidecar-feed-subject feed))
              (followed (ctx-sidecar-watch-session (ctx-sidecar-feed-watch feed))))
    (if (plist-get followed :id) followed (list :kernel kernel :id id))))

(defun ctx-sidecar-feed--fetch (feed)
  "Ask for the panel of FEED, or note that it must be asked for again."
  (setf (ctx-sidecar-feed-outdated feed) (ctx-sidecar-feed-errand feed))
  (when (and (ctx-sidecar-feed-subject feed) (not (ctx-sidecar-feed-errand feed)))
    (let ((errand (setf (ctx-sidecar-feed-errand feed) (make-symbol "errand"))))
      (ctx-sidecar-server-request
       :context/panel
       `(:session ,(ctx-sidecar-watch-session (ctx-sidecar-feed-watch feed))
                  ,@(ctx-sidecar-feed-query feed))
       (lambda (panel failure)
         (when (eq errand (ctx-sidecar-feed-errand feed))
           (run-at-time ctx-sidecar-feed--pause nil #'ctx-sidecar-feed--finish feed errand)
           (if (or failure (equal (ctx-sidecar-feed--subject-of panel) (ctx-sidecar-feed-subject feed)))
               (ctx-sidecar-feed--show feed panel failure)
             ;; Either may be the older of the two, so both are asked for again.
             (ctx-sidecar-watch-renew (ctx-sidecar-feed-watch feed)))))))))

(defun ctx-sidecar-feed--finish (feed errand)
  "Let FEED end the pause after ERRAND, unless it has been given up."
  (when (eq errand (ctx-sidecar-feed-errand feed))
    (setf (ctx-sidecar-feed-errand feed) nil)
    (when (ctx-sidecar-feed-outdated feed)
      (ctx-sidecar-feed--fetch feed))))

(provide 'ctx-sidecar-feed)
;;; ctx-sidecar-feed.el ends here
