"""Material cards for Abaqus and ANSYS Mechanical APDL.

Both programs take the instantaneous Young's modulus, Poisson's ratio, and terms relative to the instantaneous
modulus. A shear test relaxes the shear modulus alone. A tensile test is taken to keep its Poisson's ratio, so
the shear and bulk moduli relax alike.
"""

from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.rheology.prony import PronySeries

PROGRAMS = ("abaqus", "ansys")
STRESS_UNITS = {"Pa": 1.0, "kPa": 1e3, "MPa": 1e6}


def material_card(series: PronySeries, program: str, poisson: float = 0.49, stress_unit: str = "Pa") -> str:
    """The text that defines the series as a material in "abaqus" or "ansys"."""
    require_choice("program", program, PROGRAMS)
    require_choice("unit of stress", stress_unit, STRESS_UNITS)
    if series.unit != "Pa":
        raise FraccoreError("A material card needs a modulus in Pa: give the specimen's dimensions, and fit again.")
    if not -1 < poisson < 0.5:
        raise FraccoreError(f"Poisson's ratio is {poisson:g}: give one above -1 and below 0.5.")
    tensile = series.deformation == "tension"
    young = series.instantaneous * (1 if tensile else 2 * (1 + poisson)) / STRESS_UNITS[stress_unit]
    # The shares must sum to less than 1 as written, and Abaqus reads no more than 20 characters of a number.
    terms = [
        (f"{modulus / series.instantaneous:.13e}", f"{time:.8e}")
        for modulus, time in zip(series.moduli, series.times, strict=True)
    ]
    comment = (
        f"fraccore: {len(terms)} Prony terms, within {100 * series.error:.2f} % from {series.window[0]:.3g} to "
        f"{series.window[1]:.3g} s. Units: {stress_unit}, s."
    )
    if program == "abaqus":
        lines = [
            f"** {comment}",
            "*MATERIAL, NAME=FRACCORE",
            "*ELASTIC, MODULI=INSTANTANEOUS",
            f"{young:.8e}, {poisson:g}",
        ]
        lines += [
            "*VISCOELASTIC, TIME=PRONY",
            *(f"{share}, {share if tensile else '0.0'}, {time}" for share, time in terms),
        ]
    else:
        lines = [f"! {comment}", f"MP,EX,1,{young:.8e}", f"MP,PRXY,1,{poisson:g}"]
        for part in ("SHEAR", "BULK") if tensile else ("SHEAR",):
            lines.append(f"TB,PRONY,1,1,{len(terms)},{part}")
            lines += [f"TBDATA,{2 * number + 1},{share},{time}" for number, (share, time) in enumerate(terms)]
    return "\n".join(lines) + "\n"
