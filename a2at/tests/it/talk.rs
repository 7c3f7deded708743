//! `a2at card`, `send` and `task`.
