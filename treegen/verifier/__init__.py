"""Run generated code on rows chosen to expose mistakes, and compare it with the interpreter."""
