# An RSpec formatter that writes JUnit XML: `--require THIS --format OpenFlowsRSpec --out FILE`.
require "rspec/core"
require_relative "junit"

class OpenFlowsRSpec
  RSpec::Core::Formatters.register self, :example_started, :example_finished, :message, :close

  # RSpec tells of an error outside any example only in words.
  OUTSIDE = /\A\s*(?:An error occurred|While loading) (?:while loading |in an? )?(.*?)(?:\.$| an `exit`| a `raise)/

  def initialize(output)
    @output, @root, @titles, @cases, @errors = output, Dir.pwd, {}, {}, {}
  end

  # Until it finishes, it stands for a run that was cut short, as by `exit`.
  def example_started(notification)
    example = notification.example
    @titles[example.id] = title(example)
    @cases[example.id] = OpenFlowsJUnit::Case.new
  end

  def example_finished(notification)
    example = notification.example
    result = example.execution_result
    outcome = { passed: :passed, pending: :skipped }.fetch(result.status, :failed)

    groups = example.example_group.parent_groups.reverse.map(&:description).reject(&:empty?)
    file = File.expand_path(example.metadata[:rerun_file_path], @root)
    message = describe(result.exception) if result.exception
    @cases[example.id] = OpenFlowsJUnit::Case.new(groups.join(" > "), @titles[example.id], file, outcome, message)
  end

  def message(notification)
    place = notification.message[OUTSIDE, 1]
    @errors[place.delete_prefix("./")] = notification.message if place
  end

  # In the order of the source, since they may run in a random one.
  def close(_)
    ordered = @cases.sort_by { |id, _| [id[/.*\[/m], id[/[\d:]+\]\z/].split(":").map(&:to_i)] }
    @output.write(OpenFlowsJUnit.render(ordered.map(&:last), @errors))
    @output.flush
  end

  private

  # RSpec would make up a missing title from the last matcher that ran.
  def title(example)
    metadata = example.metadata
    return metadata[:description] unless metadata[:description].to_s.empty?

    OpenFlowsJUnit.source_line(File.expand_path(metadata[:file_path], @root), metadata[:line_number])
  end

  def describe(error)
    is_an_assertion = error.class.name.to_s.start_with?("RSpec::")
    is_an_assertion ? error.message : "#{error.class}: #{error.message}"
  end
end
