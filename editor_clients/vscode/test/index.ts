import "./categories.test";
import "./crossings.test";
import "./escape.test";
import "./feed.test";
import "./geometry.test";
import "./lines.test";
import "./subject.test";
import "./targets.test";
