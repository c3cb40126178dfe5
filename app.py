"""The dashboard: `streamlit run app.py`, or `fraccore app`."""

from fraccore.ui.navigation import run_page

run_page()
