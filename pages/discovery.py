from fraccore.ui.workbench import Workbench

bench = Workbench("discover", "Discovery", "")
bench.fit(lambda view: None)
