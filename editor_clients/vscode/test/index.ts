import "./categories.test";
import "./escape.test";
import "./feed.test";
import "./lines.test";
import "./server.test";
import "./targets.test";
import "./watch.test";
