"""`fraccore app`, in Chromium."""

import http.client
import re

import pytest
from playwright.sync_api import expect

from fraccore.samples import samples


def upload_sample(visitor, job, file):
    upload = next(sample for sample in samples(job) if sample.file == file).upload()
    visitor.upload(upload.name, upload.content)


@pytest.mark.parametrize(
    ("path", "job", "file", "parameter", "truth"),
    [
        ("rheology", "rheology", "relaxation.csv", "order_1", 0.72),  # This deep link is the server's first visit.
        ("diffusion", "diffusion", "gel-uptake.csv", "alpha", 0.8),
        ("discovery", "discover", "forced-wave.npz", "alpha", 1.5),
    ],
)
def test_an_upload_is_fitted_and_drawn(path, job, file, parameter, truth, visit, private_server):
    visitor = visit(private_server, path)
    upload_sample(visitor, job, file)
    visitor.press("Fit")
    assert visitor.value(parameter) == pytest.approx(truth, abs=0.05)
    expect(visitor.text("Take it with you")).to_be_visible()
    expect(visitor.result.locator(".katex").first).to_be_visible()
    expect(visitor.result.locator(".vega-embed svg .role-mark path").first).to_be_attached()
    expect(visitor.result.locator(".vega-embed svg.marks").nth(1)).to_be_visible()
    expect(visitor.page.get_by_test_id("stAlertContentError")).to_have_count(0)
    own = (f"http://127.0.0.1:{private_server.port}/", "data:", "blob:")
    assert [url for url in visitor.requests if not url.startswith(own)] == []


def test_a_fit_survives_a_page_switch_and_stops_on_cancel(visit, private_server):
    visitor = visit(private_server, 'rheology?sample=tissue-neck.csv&fit={"method":"pinn","steps":100000000}')
    expect(visitor.text("Training:")).to_be_visible()
    expect(visitor.result.locator(".vega-embed")).to_have_count(4)  # the loss and the three parameters
    before = int(re.search(r"(\d+) s so far", visitor.text("Training:").inner_text())[1])
    visitor.open("Saved fits")
    visitor.open("Rheology")
    assert int(re.search(r"(\d+) s so far", visitor.text("Training:").inner_text())[1]) >= before
    visitor.text("Cancel", exact=True).click()
    expect(visitor.text("Cancelled.")).to_be_visible()


def test_a_result_goes_stale_and_a_repeated_fit_is_cached(visit, private_server):
    visitor = visit(private_server, "rheology?sample=sweep.csv")
    visitor.press("Fit")
    expect(visitor.text("Fitted in")).to_be_visible()
    visitor.text("Neural network (PINN)").click()
    expect(visitor.text("This result is stale")).to_be_visible()
    expect(visitor.text("needs one stress-strain history")).to_be_visible()
    visitor.text("Direct", exact=True).click()
    expect(visitor.text("This result is stale")).to_have_count(0)
    visitor.press("Fit")
    expect(visitor.text("From the cache")).to_be_visible()


def test_a_fit_is_saved_reopened_and_linked_to(visit, private_server):
    visitor = visit(private_server, "rheology?sample=creep.csv")
    visitor.press("Fit")
    visitor.page.get_by_role("tab", name="Other models").click()
    visitor.press("Fit fractional-maxwell-gel")
    expect(visitor.text("The fractional-maxwell-gel model fits")).to_be_visible()
    order = visitor.value("nu")
    with visitor.page.expect_download() as download:
        visitor.press("Saved fit")
    assert visit(private_server, visitor.page.url.split("/", 3)[3]).value("nu") == order
    later = visit(private_server, "fits")
    later.upload(download.value.suggested_filename, download.value.path().read_bytes())
    assert later.value("nu") == order
    later.page.get_by_role("combobox").first.click()
    expect(later.page.get_by_role("option", name="creep.csv")).to_have_count(2)


def test_names_in_a_file_stay_text(visit, private_server, sample_data):
    markup = "![a](i.png) **b** <u>c<u> :red[d] $e$ www.f.invalid"
    content = (sample_data / "creep.csv").read_text().replace("time (s)", f"time {markup} (s)")
    visitor = visit(private_server, "rheology")
    visitor.upload(f"{markup}.csv", content.encode())
    visitor.press("Fit")
    caption = visitor.result.get_by_test_id("stCaptionContainer").filter(has_text="direct method")
    assert caption.inner_text().replace("\u2060", "").endswith(f"{markup}.csv")
    main = visitor.page.get_by_test_id("stMain")
    expect(main.locator("img, u, a[href*=invalid], strong:text-is('b')")).to_have_count(0)


def test_a_bad_file_gets_a_sentence(visit, private_server):
    visitor = visit(private_server, "diffusion")
    visitor.upload("stack.tif", b"II*\0" + bytes(64))
    expect(visitor.page.get_by_test_id("stAlertContentError")).to_contain_text(":")
    expect(visitor.page.get_by_role("button", name="Fit", exact=True)).to_be_disabled()


@pytest.mark.parametrize(("host", "accepted"), [("localhost", True), ("elsewhere.invalid", False)])
def test_the_host_header_is_checked(host, accepted, private_server):
    connection = http.client.HTTPConnection("127.0.0.1", private_server.port)
    headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    headers |= {"Sec-WebSocket-Key": "A" * 22 + "==", "Host": f"{host}:{private_server.port}"}
    connection.request("GET", "/_stcore/stream", headers=headers | {"Origin": f"http://{headers['Host']}"})
    assert (connection.getresponse().status == 101) == accepted
