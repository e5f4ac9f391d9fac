# Loads the test files that the patterns among its arguments match, and leaves the options to them.
require_relative "minitest"

options, patterns = ARGV.partition { |argument| argument.start_with?("-") }
ARGV.replace(options)
Dir.glob(patterns).sort.each { |path| require File.expand_path(path) }
require "minitest/autorun" if defined?(Minitest::Test) # some leave that to their Rakefile
