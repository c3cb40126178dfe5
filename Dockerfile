FROM python:3.12-slim

RUN useradd --create-home fraccore
WORKDIR /app
COPY . .
RUN pip install --no-cache-dir -r requirements.txt

USER fraccore
ENV MALLOC_ARENA_MAX=2
# Fit the samples now, so that the first visitor does not wait for them.
RUN python -m fraccore.samples

EXPOSE 8501
CMD ["streamlit", "run", "app.py", "--server.address=0.0.0.0", "--server.headless=true"]
