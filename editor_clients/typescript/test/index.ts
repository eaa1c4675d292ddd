import "./heartbeat.test";
import "./omp.test";
import "./server.test";
import "./watch.test";
