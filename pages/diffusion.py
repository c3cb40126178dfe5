from fraccore.ui.workbench import Workbench

bench = Workbench("diffusion", "Diffusion", "")
bench.fit(lambda view: None)
