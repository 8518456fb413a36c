//! The bundled guests, the examples and the author's loop.
