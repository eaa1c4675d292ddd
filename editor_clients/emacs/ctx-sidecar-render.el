;;; ctx-sidecar-render.el --- Lay out the panel  -*- lexical-binding: t; -*-

;;; Commentary:

;; Inserts the server's panel at point, section by section.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-bar)
(require 'ctx-sidecar-chart)
(require 'ctx-sidecar-feed)
(require 'ctx-sidecar-layout)
(require 'ctx-sidecar-tree)
(require 'seq)
(require 'subr-x)

(defun ctx-sidecar-render--facts (panel doubt)
  "Insert the facts of PANEL.  DOUBT, if any, takes the place of its status."
  (let* ((facts (seq-remove (lambda (fact) (eq (plist-get fact :isDetail) t)) (plist-get panel :facts)))
         (widest (seq-max (cons 0 (seq-map (lambda (fact) (string-width (plist-get fact :label))) facts)))))
    (dolist (fact facts)
      (cl-destructuring-bind (&key id label value &allow-other-keys) fact
        (ctx-sidecar-layout-line
         (concat "fact:" (if (equal id "status") id label))
         (ctx-sidecar-layout-muted (ctx-sidecar-layout-left label (+ widest 2)))
         (if (and (equal id "status") (or doubt (equal (plist-get panel :status) "stale")))
             (propertize (or doubt value) 'face 'warning)
           value))))))

(defun ctx-sidecar-render--action (text)
  "Return TEXT as something to do."
  (ctx-sidecar-layout-clickable (propertize text 'face 'link) nil))

(defun ctx-sidecar-render--setup (kernel text)
  "Insert the offer to set up KERNEL in the words TEXT, unless KERNEL is nil."
  (when kernel
    (ctx-sidecar-layout-line "setup" "  " (ctx-sidecar-render--action (concat text "…"))
                             'ctx-sidecar-setup kernel)))

(defun ctx-sidecar-render--lead (lead)
  "Insert LEAD, the few sources that hold most of the request."
  (unless (seq-empty-p lead)
    (ctx-sidecar-layout-heading "What fills it"))
  (seq-do-indexed (lambda (text index) (ctx-sidecar-layout-line (format "lead:%d" index) "  " text))
                  lead))

(defun ctx-sidecar-render--notices (notices)
  "Insert NOTICES of what is missing or wrong."
  (unless (seq-empty-p notices)
    (insert "\n"))
  (seq-doseq (notice notices)
    (let ((text (plist-get notice :text)))
      (ctx-sidecar-layout-line (concat "notice:" text) (propertize "! " 'face 'warning) text))))

(defun ctx-sidecar-render--findings (findings)
  "Insert FINDINGS, each with its evidence and its step."
  (unless (seq-empty-p findings)
    (ctx-sidecar-layout-heading "Findings"))
  (seq-do-indexed
   (lambda (finding index)
     (cl-destructuring-bind (&key title evidence step part &allow-other-keys) finding
       (pcase-dolist (`(,name ,label ,text) `((title ,(propertize "• " 'face 'warning) ,title)
                                              (evidence "  " ,(ctx-sidecar-layout-muted evidence))
                                              (step "  " ,step)))
         (ctx-sidecar-layout-line (format "finding:%d:%s" index name) label text
                                  'ctx-sidecar-part (and part (cons title part))))))
   findings))

(defun ctx-sidecar-render-panel (feed other width open-p)
  "Insert the panel of FEED in WIDTH columns.
OTHER is the mode line's text, if that is about another session.
OPEN-P says whether a row is open."
  (let* ((panel (ctx-sidecar-feed-panel feed))
         (query (ctx-sidecar-feed-answered feed))
         (notices (plist-get panel :notices))
         (setup (plist-get panel :setup)))
    (ctx-sidecar-render--facts panel (ctx-sidecar-feed-doubt feed))
    (when other
      (ctx-sidecar-layout-line "other" (ctx-sidecar-layout-muted "→ ")
                               (ctx-sidecar-render--action (concat "Switch to " other))
                               'ctx-sidecar-join t))
    (ctx-sidecar-bar-insert (plist-get panel :columns) width)
    ;; The offer is made once: under the bar if that lacks its window, else under the notices.
    (ctx-sidecar-render--setup (plist-get setup :kernel) (plist-get setup :text))
    (ctx-sidecar-render--lead (plist-get panel :lead))
    (when-let* ((filter (plist-get query :filter)))
      (ctx-sidecar-layout-heading (concat "Filter: " filter))
      (seq-doseq (match (plist-get panel :matches))
        (ctx-sidecar-layout-line nil "  " match)))
    (ctx-sidecar-tree-insert panel (plist-get query :by) width open-p)
    (ctx-sidecar-render--notices notices)
    (unless setup
      (ctx-sidecar-render--setup (seq-some (lambda (notice) (plist-get notice :setup)) notices) "Set up capture"))
    (ctx-sidecar-render--findings (plist-get panel :advice))
    (when (plist-get panel :chart)
      (ctx-sidecar-chart-insert panel width))))

(provide 'ctx-sidecar-render)
;;; ctx-sidecar-render.el ends here
