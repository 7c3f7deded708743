//! Ready-made control points and hosts for PSOP workflows.
