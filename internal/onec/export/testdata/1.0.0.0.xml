<?xml version="1.0" encoding="UTF-8"?>
<prf:Performance xmlns:prf="www.v8.1c.ru/ssl/performace-assessment/apdexExport" prf:version="1.0.0.0" prf:period="24.08.2024 20:25:00">
	<prf:KeyOperation uid="f919a99d-5340-11ef-a6ac-b42e9964e984" name="ОткрытиеОтчета" priority="3" targetValue="1.5" currentApdexValue="1" minimalApdexValue="0.85">
		<prf:measurement value="0.054" tUtc="2024-08-24T20:23:26" userName="Д'Арк &amp; Ко" tSaveUTC="2024-08-24T20:23:26" sessionNumber="12"/>
	</prf:KeyOperation>
</prf:Performance>
