# Lets tests that require "bundler/setup" run with the installed gems, where the bundle cannot be had.
$LOADED_FEATURES << "bundler/setup.rb"
