"""dcbench for programs and notebooks. Import its names from `dcbench` itself."""
