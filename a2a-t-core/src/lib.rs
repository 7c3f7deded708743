//! Content of the A2A-T telecom extensions: templates, rendering and parsing.
