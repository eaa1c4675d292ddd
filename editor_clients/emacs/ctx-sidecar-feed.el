;;; ctx-sidecar-feed.el --- Keep the panel's data current  -*- lexical-binding: t; -*-

;;; Commentary:

;; A feed keeps a panel in step with its session.  It sends one request at a
;; time, and drops an answer about another session, branch or model.  It is
;; a subscription of its own, so it stays when the mode line moves on.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-subscription)

(defconst ctx-sidecar-feed--pause 0.3
  "Seconds between two requests, since a tool loop changes the usage faster.")

(cl-defstruct (ctx-sidecar-feed (:include ctx-sidecar-subscription (on-update #'ctx-sidecar-feed--update))
                                (:constructor ctx-sidecar-feed-make)
                                (:copier nil))
  "The data behind one panel."
  (buffer nil :documentation "Nothing is fetched while no window shows it.")
  (on-change nil :documentation "Called in the buffer when there is something to draw.")
  (panel nil :documentation "The latest answer, which stays while the next is counted.")
  (query (list :by "category") :documentation "The parameters to ask with.")
  (answered nil :documentation "The query that the panel answers.")
  (counted-at nil :documentation "The moment at which the panel was asked for.")
  failure
  (subject nil :documentation "Whose context the usage is about.")
  (errand nil :documentation "Stands for the request under way, and the pause after it.")
  outdated)

(defun ctx-sidecar-feed--subject-of (answer)
  "Return the kernel, session, branch and model that ANSWER is about."
  (mapcar (apply-partially #'plist-get (plist-get answer :identity))
          '(:kernel :sessionId :branchId :model)))

(defun ctx-sidecar-feed--moment (feed)
  "Return what the figures of FEED rest on now.
A push that changes none of it leaves them current."
  (mapcar (apply-partially #'plist-get (ctx-sidecar-feed-usage feed))
          '(:identity :sample :latestRequest :staleReasons)))

(defun ctx-sidecar-feed--pinned (subscription)
  "Return a reference to the very session that SUBSCRIPTION is at, if any."
  (let ((session (ctx-sidecar-subscription-session subscription))
        (identity (plist-get (ctx-sidecar-subscription-usage subscription) :identity)))
    (if (or (plist-get session :id) (not identity))
        session
      (list :kernel (plist-get identity :kernel)
            :id (plist-get identity :sessionId)
            :cwd (plist-get session :cwd)))))

;;;; Reading

(defun ctx-sidecar-feed-get (feed key)
  "Return the value of KEY in the query of FEED."
  (plist-get (ctx-sidecar-feed-query feed) key))

(defun ctx-sidecar-feed-chosen-p (query)
  "Say whether QUERY asks for another request than the latest."
  (or (plist-get query :request) (plist-get query :number)))

(defun ctx-sidecar-feed-message (feed)
  "Return what to show while FEED has no panel."
  (if (ctx-sidecar-feed-usage feed)
      (or (ctx-sidecar-feed-failure feed) "Counting…")
    (plist-get (ctx-sidecar-subscription-display feed) :tooltip)))

(defun ctx-sidecar-feed-doubt (feed)
  "Return why the panel of FEED is not current, where it cannot know that itself."
  (let ((status (plist-get (ctx-sidecar-subscription-display feed) :status)))
    (cond ((not (ctx-sidecar-feed-panel feed)) nil)
          ((ctx-sidecar-feed-doubted feed) status)
          ((not (equal (ctx-sidecar-feed--moment feed) (ctx-sidecar-feed-counted-at feed)))
           (concat (or (and (equal (plist-get (ctx-sidecar-feed-usage feed) :status) "stale") status)
                       "not current")
                   "; recounting…")))))

(defun ctx-sidecar-feed-recounting-p (feed)
  "Say whether the panel of FEED answers an earlier moment or another question."
  (and (ctx-sidecar-feed-panel feed)
       (not (ctx-sidecar-feed-doubted feed))
       (or (ctx-sidecar-feed-doubt feed)
           (not (equal (ctx-sidecar-feed-query feed) (ctx-sidecar-feed-answered feed))))))

(defun ctx-sidecar-feed-apart-p (feed item)
  "Say whether the subscription ITEM is at another session than FEED."
  (let ((own (ctx-sidecar-feed-session feed))
        (identity (plist-get (ctx-sidecar-subscription-usage item) :identity)))
    (and identity
         (plist-get own :id)
         (not (and (equal (plist-get own :kernel) (plist-get identity :kernel))
                   (equal (plist-get own :id) (plist-get identity :sessionId)))))))

;;;; Changing

(defun ctx-sidecar-feed-join (feed item)
  "Move FEED to the session of the subscription ITEM."
  (cl-remf (ctx-sidecar-feed-query feed) :request)
  (cl-remf (ctx-sidecar-feed-query feed) :number)
  (setf (cl-getf (ctx-sidecar-feed-query feed) :more) [])
  (ctx-sidecar-subscription-follow feed (ctx-sidecar-feed--pinned item)))

(defun ctx-sidecar-feed-set (feed key value)
  "In the query of FEED, give KEY the VALUE, or none if that is nil."
  (if value
      (setf (cl-getf (ctx-sidecar-feed-query feed) key) value)
    (cl-remf (ctx-sidecar-feed-query feed) key))
  (setf (ctx-sidecar-feed-errand feed) nil)
  (ctx-sidecar-feed--fetch feed)
  (ctx-sidecar-feed--changed feed))

(defun ctx-sidecar-feed-choose (feed request)
  "Let FEED show REQUEST: a number, a name, or nil for the latest."
  (cl-remf (ctx-sidecar-feed-query feed) :request)
  (cl-remf (ctx-sidecar-feed-query feed) :number)
  (ctx-sidecar-feed-set feed (if (numberp request) :number :request) request))

(defun ctx-sidecar-feed-catch-up (feed)
  "Ask for the panel of FEED, if that was put off."
  (when (ctx-sidecar-feed-outdated feed)
    (ctx-sidecar-feed--fetch feed)))

(defun ctx-sidecar-feed-close (feed)
  "End FEED, and whatever it has under way."
  (setf (ctx-sidecar-feed-errand feed) nil)
  (ctx-sidecar-subscription-close feed))

(defun ctx-sidecar-feed--changed (feed)
  "Have FEED drawn."
  (with-current-buffer (ctx-sidecar-feed-buffer feed)
    (funcall (ctx-sidecar-feed-on-change feed))))

(defun ctx-sidecar-feed--update (feed)
  "Let FEED catch up with its usage."
  (let* ((usage (ctx-sidecar-feed-usage feed))
         (subject (and usage (ctx-sidecar-feed--subject-of usage)))
         (session (ctx-sidecar-feed--pinned feed)))
    (unless (eq session (ctx-sidecar-feed-session feed))
      (setf (ctx-sidecar-feed-session feed) session)
      (ctx-sidecar-subscription-renew feed))
    (unless (equal subject (ctx-sidecar-feed-subject feed))
      (setf (ctx-sidecar-feed-subject feed) subject
            (ctx-sidecar-feed-failure feed) nil
            (ctx-sidecar-feed-errand feed) nil))
    (unless usage
      (setf (ctx-sidecar-feed-panel feed) nil))
    (ctx-sidecar-feed--fetch feed)
    (ctx-sidecar-feed--changed feed)))

(defun ctx-sidecar-feed--fetch (feed)
  "Ask for the panel of FEED, or note that it must be asked for later."
  (setf (ctx-sidecar-feed-outdated feed)
        (or (ctx-sidecar-feed-errand feed) (not (get-buffer-window (ctx-sidecar-feed-buffer feed) t))))
  (when (and (ctx-sidecar-feed-subject feed) (not (ctx-sidecar-feed-outdated feed)))
    (let ((errand (setf (ctx-sidecar-feed-errand feed) (make-symbol "errand")))
          (query (copy-sequence (ctx-sidecar-feed-query feed)))
          (moment (ctx-sidecar-feed--moment feed)))
      (ctx-sidecar-server-request
       :context/panel
       `(:session ,(ctx-sidecar-feed-session feed) :withTitle ,(ctx-sidecar-options-with-title) ,@query)
       (lambda (panel failure)
         (when (eq errand (ctx-sidecar-feed-errand feed))
           (run-at-time ctx-sidecar-feed--pause nil #'ctx-sidecar-feed--finish feed errand)
           (ctx-sidecar-feed--receive feed query moment panel failure)))))))

(defun ctx-sidecar-feed--receive (feed query moment panel failure)
  "Give FEED the answer to QUERY as of MOMENT: a PANEL or a FAILURE."
  (cond ((and (ctx-sidecar-feed-chosen-p query)
              (equal (plist-get (plist-get failure :data) :kind) "requestNotFound"))
         (message "That request is not on this branch.  Showing the latest.")
         (ctx-sidecar-feed-choose feed nil))
        ((or failure (equal (ctx-sidecar-feed--subject-of panel) (ctx-sidecar-feed-subject feed)))
         (setf (ctx-sidecar-feed-panel feed) panel
               (ctx-sidecar-feed-failure feed) (plist-get failure :message)
               (ctx-sidecar-feed-answered feed) query
               (ctx-sidecar-feed-counted-at feed) moment)
         (ctx-sidecar-feed--changed feed))
        ;; Either may be the older of the two, so both are asked for again.
        (t (ctx-sidecar-subscription-renew-all))))

(defun ctx-sidecar-feed--finish (feed errand)
  "Let FEED end the pause after ERRAND, unless it has been given up."
  (when (eq errand (ctx-sidecar-feed-errand feed))
    (setf (ctx-sidecar-feed-errand feed) nil)
    (ctx-sidecar-feed-catch-up feed)))

(provide 'ctx-sidecar-feed)
;;; ctx-sidecar-feed.el ends here
