// Every page works without these. They add live updates, dragging and shortcuts.
import "./board.js";
import "./controls.js";
import "./forms.js";
import "./live.js";
import "./shortcuts.js";
