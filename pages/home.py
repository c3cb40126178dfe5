import streamlit as st

from fraccore.ui.hosting import is_private
from fraccore.ui.navigation import enter, page

JOBS = {
    "rheology": (
        "How does my material relax?",
        r"\sigma + \eta\, D_t^{\nu}\sigma = \kappa\, D_t^{\nu}\varepsilon",
        "Bring a relaxation or creep curve, a frequency sweep, or any stress-strain history. Get the simplest "
        "springpot model that fits, predictions of other tests, master curves and Prony series.",
    ),
    "diffusion": (
        "Is my transport anomalous?",
        r"D_t^{\alpha} c = \nabla \cdot \big(D(c)\, \nabla c\big)",
        "Bring concentration profiles or an image stack, however noisy. Get the time order, the diffusivity as a "
        "function of concentration, and whether ordinary diffusion would do.",
    ),
    "discovery": (
        "Which equation does my field obey?",
        r"D_t^{\alpha} u = \;?",
        "Bring a field in time and space. Get the terms, coefficients and fractional orders of its equation, the "
        "rivals that fit as well, and a check by solving it.",
    ),
}

enter()
st.title("fraccore", anchor=False)
st.markdown(
    "Turn a measurement into a fractional-calculus model that you can publish. Drop in your instrument's export: "
    "you need no starting guess, every number comes with a 95 % interval, and you are told when the data cannot "
    "give an answer."
)
for column, (name, (question, equation, description)) in zip(st.columns(3, border=True), JOBS.items(), strict=True):
    with column:
        st.subheader(name.capitalize(), anchor=False)
        st.markdown(f"**{question}**")
        st.latex(equation)
        st.markdown(description)
        st.page_link(page(name), label=f"Open {name}", icon=":material/arrow_forward:")
st.caption(
    "Each page opens on a synthetic sample, so pressing Fit shows what it does. "
    + (
        "Your files stay on this machine, and your fits are kept under Saved fits."
        if is_private()
        else "Your files stay in memory for as long as your visit lasts, and no other visitor can see them."
    )
)
