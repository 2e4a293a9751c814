<?xml version="1.0" encoding="UTF-8"?>
<prf:Performance xmlns:prf="www.v8.1c.ru/ssl/performace-assessment/apdexExport/1.0.0.4" prf:version="1.0.0.4" prf:period="24.08.2024 20:25:00">
	<prf:KeyOperation uid="f919a99d-5340-11ef-a6ac-b42e9964e984" name="Открытие отчета" priority="3" targetValue="1.5" comment="{&quot;КонфВер&quot;:&quot;1.0.0.1&quot;}" nameFull="ОткрытиеОтчета" long="true">
		<prf:measurement value="0.054" weight="7" tUtc="63860127806052" userName="Д'Арк &amp; Ко" tSaveUTC="2024-08-24T20:23:26" sessionNumber="12" runningError="true"/>
	</prf:KeyOperation>
</prf:Performance>
