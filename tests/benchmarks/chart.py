"""A bar chart as SVG."""

_ROW, _LABELS, _WIDEST = 22, 90, 440


def bars(groups):
    """`groups` maps a heading to seconds by tool. Each group has a scale of its own."""
    shapes, y = [], 0
    for heading, times in groups.items():
        y += _ROW + 8
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{heading}</text>')
        for tool, seconds in times.items():
            y += _ROW
            width, colour = round(_WIDEST * seconds / max(times.values())), "#2a6fb0" if tool == "feedpost" else "#aaa"
            shapes += [
                f'<text x="10" y="{y}">{tool}</text>',
                f'<rect x="{_LABELS}" y="{y - 13}" width="{width}" height="16" fill="{colour}"/>',
                f'<text x="{_LABELS + width + 6}" y="{y}">{seconds:.1f} s</text>',
            ]
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{y + 16}" font-family="sans-serif" font-size="13">'
    return "\n".join([frame, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
