# Writes JUnit XML. It loads no library, since that could clash with the versions in a bundle.
module OpenFlowsJUnit
  # `outcome` is :passed, :failed or :skipped. With no `name`, it stands for a run that was cut short.
  Case = Struct.new(:group, :name, :file, :outcome, :message)

  class << self
    # `errors` are those outside any test, by where they happened.
    def render(cases, errors = {})
      suites = errors.map do |place, message|
        %(<testsuite name="#{escape(place)}"><error>#{escape(message)}</error></testsuite>)
      end
      lines = ['<?xml version="1.0" encoding="UTF-8"?>', "<testsuites>"]
      (lines + cases.map { |each| render_case(each) } + suites + ["</testsuites>\n"]).join("\n")
    end

    # Names a test that has no title, in a way that does not depend on what it does when it runs.
    def source_line(file, number)
      @lines ||= {}
      @lines[file] ||= File.file?(file) ? File.binread(file).split("\n") : []
      line = @lines[file][number - 1].to_s.dup.force_encoding("UTF-8").scrub.strip
      line.empty? ? "(untitled)" : line
    end

    private

    def render_case(test)
      attributes = { classname: test.group, name: test.name, file: test.file }
      listed = attributes.select { |_, value| value }.map { |key, value| %( #{key}="#{escape(value)}") }
      inside = { failed: "<failure>#{escape(test.message)}</failure>", skipped: "<skipped/>" }
      "<testcase#{listed.join}>#{inside[test.outcome]}</testcase>"
    end

    def escape(text)
      text = text.to_s.dup.force_encoding("UTF-8").scrub
      text.gsub(/[&<>"\r]/) { |character| "&##{character.ord};" }
    end
  end
end
