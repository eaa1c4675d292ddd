;;; ctx-sidecar-requests.el --- Choose the panel's request  -*- lexical-binding: t; -*-

;;; Commentary:

;; By name, by number, by stepping, or from a bar of the chart.

;;; Code:

(require 'ctx-sidecar-picker)
(require 'ctx-sidecar-view)

(defun ctx-sidecar-requests--newest ()
  "Return the number of the newest measured request, or nil."
  (let ((bars (plist-get (plist-get (ctx-sidecar-feed-panel ctx-sidecar-view-feed) :chart) :bars)))
    (plist-get (car (last (append bars nil))) :last)))

(defun ctx-sidecar-requests--show (request)
  "Show REQUEST, a name or a number.  The newest one is live again."
  (when (and (numberp request) (not (and (integerp request) (> request 0))))
    (user-error "%s is not a request's number" request))
  (ctx-sidecar-feed-choose ctx-sidecar-view-feed (unless (eql request (ctx-sidecar-requests--newest)) request)))

(defun ctx-sidecar-panel-pick-request (&optional number)
  "Choose the request to show, or with a prefix argument show that NUMBER."
  (interactive "P" ctx-sidecar-panel-mode)
  (let ((choice (if (integerp number)
                    number
                  (ctx-sidecar-picker-read "Request" '(("Latest request (live)")
                                                       ("First request" . "first")
                                                       ("Next request (projected)" . "next")
                                                       ("By its number…" . number))))))
    (ctx-sidecar-requests--show
     (if (eq choice 'number)
         (read-number (format "Request number (1 to %d): " (or (ctx-sidecar-requests--newest) 1)))
       choice))))

(defun ctx-sidecar-requests-open-bar (bar click)
  "Show the request of BAR.  If it has several ask which, in a menu after a CLICK."
  (let* ((peak (plist-get bar :number))
         (choices (cons (cons (format "Request %d (the largest)" peak) peak)
                        (mapcar (lambda (number) (cons (format "Request %d" number) number))
                                (remq peak (number-sequence (plist-get bar :first) (plist-get bar :last)))))))
    (ctx-sidecar-requests--show
     (cond ((null (cdr choices)) peak)
           (click (or (x-popup-menu click `("Open" ("Open" ,@choices))) (keyboard-quit)))
           (t (ctx-sidecar-picker-read "Open" choices))))))

(defun ctx-sidecar-panel-later-request (count)
  "Show the request COUNT after this one.  The last one is live again."
  (interactive "p" ctx-sidecar-panel-mode)
  (let* ((last (or (ctx-sidecar-requests--newest) (user-error "No request to go to")))
         (shown (cond ((ctx-sidecar-feed-get ctx-sidecar-view-feed :number))
                      ((equal (ctx-sidecar-feed-get ctx-sidecar-view-feed :request) "first") 1)
                      (t last))))
    (ctx-sidecar-requests--show (max 1 (min last (+ shown count))))))

(defun ctx-sidecar-panel-earlier-request (count)
  "Show the request COUNT before this one."
  (interactive "p" ctx-sidecar-panel-mode)
  (ctx-sidecar-panel-later-request (- count)))

(provide 'ctx-sidecar-requests)
;;; ctx-sidecar-requests.el ends here
