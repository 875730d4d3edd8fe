//! Ferrozyme.
