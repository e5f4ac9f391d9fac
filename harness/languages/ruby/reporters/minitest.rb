# Reports the tests of minitest and test-unit, in a file for each process under $TEST_REPORTS.
#
# Load it with RUBYOPT. It requires neither library, which would activate a version that the bundle
# may not have. It waits until one is defined.
require_relative "junit"

module OpenFlowsMinitest
  class Run
    # Only the first run reports. One that a test starts, in this process or another, is its subject.
    def self.start
      folder = ENV.delete("TEST_REPORTS")
      folder && new(folder)
    end

    def initialize(folder)
      @folder, @root, @rows = folder, Dir.pwd, []
    end

    def add(group, method, location, outcome, message)
      file, line = location
      file &&= File.expand_path(file, @root)
      name = method.to_s
      if name =~ /\Atest_\d{4,}_(.*)\z/m # a spec, whose number changes when another is put before it
        name = $1 == "anonymous" && file ? OpenFlowsJUnit.source_line(file, line) : $1
      else # a class is the same in every file, so only a spec needs its file to identify it
        file &&= file.delete_prefix("#{@root}/")
        name = name.sub(/\Atest_?: (.*)\. \z/m, '\1') # as Shoulda names it
        name = name.sub(/\Atest: (.*)/m) { "test_#{$1.gsub(/\s+/, '_')}" } # as Rails would
      end
      test = OpenFlowsJUnit::Case.new(group.to_s, name, file, outcome, message)
      @rows << [[group.to_s, file.to_s, line.to_i, method.to_s], test]
    end

    # In the order of the source, since they run in a random one.
    def finish
      cases = @rows.sort_by(&:first).map(&:last)
      File.binwrite(File.join(@folder, "report-#{Process.pid}.xml"), OpenFlowsJUnit.render(cases))
    end
  end

  module CompositeReporter
    def start
      @openflows_run = Run.start
      super
    end

    def record(result)
      if defined?(@openflows_run) && @openflows_run
        failures = result.failures.reject { |each| each.is_a?(::Minitest::Skip) }
        outcome = failures.any? ? :failed : result.skipped? ? :skipped : :passed
        group = result.respond_to?(:klass) ? result.klass : result.class.name
        location = result.source_location if result.respond_to?(:source_location)
        @openflows_run.add(group, result.name, location, outcome, failures.map(&:message).join("\n"))
      end
      super
    end

    def report
      @openflows_run.finish if defined?(@openflows_run) && @openflows_run
      super
    end
  end

  module TestRunnerMediator
    def initialize(*)
      super
      return unless (run = Run.start)

      unit, faults = ::Test::Unit, Hash.new { |all, name| all[name] = [] }
      add_listener(unit::TestResult::FAULT) do |fault|
        faults[fault.test_name] << fault unless fault.is_a?(unit::Notification)
      end
      add_listener(unit::TestCase::FINISHED_OBJECT) do |test|
        own = faults.delete(test.name) || []
        failures = own.reject { |each| each.is_a?(unit::Omission) || each.is_a?(unit::Pending) }
        outcome = failures.any? ? :failed : own.any? ? :skipped : :passed
        location = test.class.instance_method(test.method_name).source_location
        name = test.data_label ? "#{test.method_name}[#{test.data_label}]" : test.method_name
        run.add(test.class.name, name, location, outcome, failures.map(&:message).join("\n"))
      end
      add_listener(unit::UI::TestRunnerMediator::FINISHED) do
        # What is left happened outside any test, as in `startup`.
        faults.each { |name, own| run.add(name, "(hook)", nil, :failed, own.map(&:message).join("\n")) }
        run.finish unless $!
      end
    end
  end

  hooks = {
    "Minitest::CompositeReporter" => CompositeReporter,
    "Test::Unit::UI::TestRunnerMediator" => TestRunnerMediator,
  }
  name_of = Module.instance_method(:name) # which a class may have replaced
  TracePoint.new(:end) do |point|
    hook = hooks.delete(name_of.bind(point.self).call)
    point.self.prepend(hook) if hook
  end.enable
end
