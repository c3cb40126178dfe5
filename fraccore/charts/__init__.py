"""Results as Altair charts. Each job's module has `figures(result)`, the charts that go into a report.

Fields in a chart have fixed names; users' text appears only in titles and values.
"""
