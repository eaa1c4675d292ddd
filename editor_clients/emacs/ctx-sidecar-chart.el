;;; ctx-sidecar-chart.el --- Lay out the timeline  -*- lexical-binding: t; -*-

;;; Commentary:

;; Inserts the session's requests as stacked bars, each of which can be opened.

;;; Code:

(require 'cl-lib)
(require 'ctx-sidecar-bar)
(require 'ctx-sidecar-layout)
(require 'seq)
(require 'subr-x)

(defface ctx-sidecar-plot '((t :foreground "#7f8fa6"))
  "Face of the timeline's requests whose parts are not known."
  :group 'ctx-sidecar)

(defconst ctx-sidecar-chart--height 10)
(defconst ctx-sidecar-chart--gutter 6)
(defconst ctx-sidecar-chart--widest-bar 4)

(defconst ctx-sidecar-chart--marks
  '(("cacheBreak" "!" "cache break")
    ("compaction" "C" "compaction")
    ("modelChange" "M" "model change")
    ("untracedFall" "?" "untraced fall")))

(defun ctx-sidecar-chart-most-bars (width)
  "Return how many bars fit in WIDTH columns."
  (max 1 (- width ctx-sidecar-chart--gutter)))

(defun ctx-sidecar-chart--short (tokens)
  "Return TOKENS in at most five characters."
  (cond ((>= tokens 999500) (format "%.2gM" (/ tokens 1e6)))
        ((>= tokens 9950) (format "%.0fk" (/ tokens 1e3)))
        ((>= tokens 1000) (format "%.2gk" (/ tokens 1e3)))
        (t (format "%d" tokens))))

(defun ctx-sidecar-chart--face (bar layers low high)
  "Return for BAR the face of that one of LAYERS with most between LOW and HIGH."
  (let ((face 'ctx-sidecar-plot) (most 0) (base 0))
    (seq-mapn (lambda (tokens layer)
                (let ((held (- (min high (+ base tokens)) (max low base))))
                  (when (> held most)
                    (setq face (ctx-sidecar-bar-face (plist-get layer :id))
                          most held))
                  (cl-incf base tokens)))
              (plist-get bar :stack) layers)
    face))

(defun ctx-sidecar-chart--line (id label chart draw)
  "Insert the line ID: LABEL, then the result of DRAW for each bar of CHART."
  (ctx-sidecar-layout-line
   id (ctx-sidecar-layout-muted (ctx-sidecar-layout-right label ctx-sidecar-chart--gutter))
   (mapconcat (lambda (bar)
                (propertize (ctx-sidecar-layout-clickable (funcall draw bar) (plist-get bar :text))
                            'ctx-sidecar-bar bar))
              (plist-get chart :bars) "")))

(defun ctx-sidecar-chart--row (chart level step)
  "Insert of CHART the LEVEL, from 1 at the bottom, with STEP columns a bar."
  (let ((unit (/ (max 1.0 (float (plist-get chart :height))) ctx-sidecar-chart--height)))
    (ctx-sidecar-chart--line
     (format "plot:%d" level)
     (if (zerop (% level (/ ctx-sidecar-chart--height 2)))
         (concat (ctx-sidecar-chart--short (* level unit)) " ┤")
       "│")
     chart
     (lambda (bar)
       (let* ((eighths (- (max 1 (round (* 8 (plist-get bar :input)) unit)) (* 8 (1- level))))
              (glyph (aref " ▁▂▃▄▅▆▇█" (max 0 (min 8 eighths)))))
         (propertize (if (> step 2) (concat (make-string (1- step) glyph) " ") (make-string step glyph))
                     'face (ctx-sidecar-chart--face bar (plist-get chart :layers)
                                                    (* (1- level) unit) (* level unit))))))))

(defun ctx-sidecar-chart--axis (chart shown step)
  "Insert the axis of CHART, with an arrow at request SHOWN and STEP columns a bar."
  (ctx-sidecar-chart--line
   "axis" "0 └" chart
   (lambda (bar)
     (let ((mark (cadr (assoc (plist-get bar :mark) ctx-sidecar-chart--marks))))
       (concat (cond ((and shown (<= (plist-get bar :first) shown (plist-get bar :last))) "▲")
                     (mark (propertize mark 'face 'warning))
                     (t (ctx-sidecar-layout-muted "─")))
               (ctx-sidecar-layout-muted (make-string (1- step) ?─))))))
  (let* ((bars (plist-get chart :bars))
         (first (format "%d" (plist-get (aref bars 0) :first)))
         (last (if (length> bars 1) (format " %d" (plist-get (aref bars (1- (length bars))) :last)) "")))
    (ctx-sidecar-layout-line
     "numbers" (make-string ctx-sidecar-chart--gutter ?\s)
     (ctx-sidecar-layout-muted
      (concat first (ctx-sidecar-layout-right last (- (* step (length bars)) (length first))))))))

(defun ctx-sidecar-chart--legend (chart)
  "Return the key to each colour and sign in CHART."
  (let* ((bars (plist-get chart :bars))
         (stacks (seq-map (lambda (bar) (plist-get bar :stack)) bars))
         (drawn (cl-loop for layer across (plist-get chart :layers)
                         for index from 0
                         when (seq-some (lambda (stack) (and stack (> (aref stack index) 0))) stacks)
                         collect layer)))
    (string-join
     `(,@(and drawn (list (ctx-sidecar-bar-legend drawn)))
       ,@(and (memq nil stacks)
              (list (concat (propertize "■" 'face 'ctx-sidecar-plot) (ctx-sidecar-bar-label "Parts unknown"))))
       ,@(cl-loop for (name sign label) in ctx-sidecar-chart--marks
                  when (seq-some (lambda (bar) (equal (plist-get bar :mark) name)) bars)
                  collect (concat (propertize sign 'face 'warning) (ctx-sidecar-bar-label label))))
     " ")))

(defun ctx-sidecar-chart-insert (panel width)
  "Insert the timeline of PANEL in WIDTH columns."
  (let* ((chart (plist-get panel :chart))
         (count (length (plist-get chart :bars)))
         (step (if (zerop count) 0 (min ctx-sidecar-chart--widest-bar (/ (ctx-sidecar-chart-most-bars width) count)))))
    (ctx-sidecar-layout-heading "Timeline")
    (cl-loop for level downfrom ctx-sidecar-chart--height to 1
             if (> step 0) do (ctx-sidecar-chart--row chart level step)
             ;; After a resize, bars that no longer fit are about to be replaced.
             else do (ctx-sidecar-layout-line (format "plot:%d" level) "" ""))
    (when (> step 0)
      (ctx-sidecar-chart--axis chart (plist-get (car (append (plist-get panel :columns) nil)) :number) step)
      (ctx-sidecar-layout-line "layers" "" (ctx-sidecar-chart--legend chart)))
    (seq-do-indexed (lambda (text index) (ctx-sidecar-layout-line (format "summary:%d" index) "" text))
                    (plist-get chart :summary))))

(provide 'ctx-sidecar-chart)
;;; ctx-sidecar-chart.el ends here
