from fraccore.ui import diffusion
from fraccore.ui.workbench import Workbench

bench = Workbench(
    "diffusion",
    "Diffusion",
    "Is the transport anomalous, and does D depend on c? The order α and D(c) from profiles or a stack of images.",
)
with bench.model:
    blocked = diffusion.settings(bench)
bench.fit(diffusion.show, blocked=blocked)
