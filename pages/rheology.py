from fraccore.ui import rheology, rheology_settings
from fraccore.ui.workbench import Workbench

bench = Workbench(
    "rheology",
    "Rheology",
    "A fractional viscoelastic model from relaxation, creep, a sweep or any stress-strain history.",
)
with bench.model:
    work = rheology_settings.several(bench)
    blocked = rheology_settings.settings(bench)
rheology_settings.superposition(bench)
bench.fit(rheology.show, blocked=blocked, work=work)
