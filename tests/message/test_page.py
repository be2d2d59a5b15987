import pytest

from tests.message.samples import page


def test_blocks_part_words_and_inline_tags_do_not():
    message = page(
        "<title>t</title>re<b>pl</b><!-- -->i<o:p>ca</o:p><table><td>a<td>b</table>c<br>d<script>e"
    )
    assert message.text == "replica\na\nb\nc\nd"


@pytest.mark.parametrize(
    "markup",
    [
        '<div style="DISPLAY : none !important">salt</div>',
        '<span style="display:/**/none"><i style="display:none">salt</i></span>',
        "<p hidden>salt</p>",
        '<span style="font-size:0px"><b>salt</b></span>',
        '<span style="visibility:hidden">salt</span>',
        '<span style="opacity:0">salt</span>',
        '<span style="overflow:hidden;max-height:0">salt</span>',
        '<span style="position:absolute;left:-9999px">salt</span>',
        '<span style="color:transparent">salt</span>',
        '<font color="#FFFFFF">salt</font>',
        '<style>.x, .y {display: none}</style><span class="y">salt</span>',
    ],
)
def test_hidden_text_is_set_apart(markup):
    message = page(f"ro{markup}lex")
    assert (message.text, message.hidden_text) == ("rolex", "salt")


@pytest.mark.parametrize(
    "markup",
    [
        '<div style="font-size:0"> <div style="font-size:14px">shown</div> </div>',
        '<style>.t{font-size:14px}</style><div style="font-size:0"><p class="t">shown</p></div>',
        '<table bgcolor="navy"><td><a style="color:#fff">shown</a></table>',
        '<a style="color:white;background:#06c">shown</a>',
        '<p style="display:none;display:block">shown</p>',
        '<p style="height:0">shown</p>',
        '<p style="opacity:0.9;font-size:0.9em;line-height:0;background-color:#fff">shown</p>',
        "<style>@media (max-width:600px){p{display:none}}</style><p>shown</p>",
        "<style>.m{display:none} @media (max-width:600px){.m{display:block}}</style><p class=m>shown</p>",
        '<style>p{display:none}</style><p style="display:block">shown</p>',
    ],
)
def test_ordinary_layout_hides_nothing(markup):
    message = page(markup)
    assert (message.text, message.hidden_text) == ("shown", "")
